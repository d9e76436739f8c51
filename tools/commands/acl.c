/* odradek acl: list, allow, deny and remove. */
#include "wire/acl.h"

#include <arpa/inet.h>

#include "tools/cli/output.h"
#include "tools/cluster/brokers.h"
#include "tools/commands.h"

#define COLUMNS "principal permission operation resource name pattern host"

enum {
    ACL_API_VERSION = 3,
    CHANGE_TIMEOUT_MS = 30000,
};

typedef VEC(struct acl) acl_list;

/* Null if none is given. */
static struct slice principal_given(struct cli *cli)
{
    const char *name = cli_argument(cli, 0);
    return name && !strchr(name, ':') ? arena_printf(&cli->arena, "User:%s", name)
                                      : slice_from(name);
}

/* A broker compares addresses only, so a denial for a host name would never apply. */
static struct slice host_to_store(const struct cli *cli)
{
    const char *host = cli_option(cli, "host");
    struct in6_addr address;
    if (host && strcmp(host, ACL_WILDCARD) != 0 && inet_pton(AF_INET, host, &address) != 1 &&
        inet_pton(AF_INET6, host, &address) != 1)
        fail("--host takes one IP address, not '%s'.", host);
    return slice_from(host ? host : ACL_WILDCARD);
}

static enum acl_resource resource_of_option(const char *name)
{
    return (enum acl_resource)acl_word_parse(ACL_WORD_RESOURCE, slice_from(name));
}

static _Noreturn void refuse_operation(struct slice word, enum acl_resource resource)
{
    struct buf known = {0};
    for (int operation = ACL_READ; acl_word_name(ACL_WORD_OPERATION, operation); operation++)
        if (resource == (enum acl_resource)ACL_ANY ||
            acl_operations_of(resource) & ACL_BIT(operation))
            buf_printf(&known, "%s, ", acl_word_name(ACL_WORD_OPERATION, operation));
    fail("'%.*s' is no operation on that. Choose from %sor All.", SLICE_ARGS(word),
         buf_text(&known));
}

/* Adds like, once for each operation given. A filter may name one that does not apply. */
static void add_operations(const struct cli *cli, struct acl like, bool is_filter, acl_list *acls)
{
    struct slice rest = slice_from(cli_argument(cli, 1));
    if (!rest.data)
        VEC_PUSH(acls, like);
    else if (!rest.len)
        refuse_operation(rest, like.pattern.resource);
    for (struct slice word; slice_split(&rest, ',', &word);) {
        int8_t operation = like.entry.operation = acl_word_parse(ACL_WORD_OPERATION, word);
        if (operation < ACL_ALL ||
            (operation != ACL_ALL && !is_filter &&
             !(acl_operations_of(like.pattern.resource) & ACL_BIT(operation))))
            refuse_operation(word, like.pattern.resource);
        VEC_PUSH(acls, like);
    }
}

/* A copy of like for each resource and operation given. */
static acl_list acls_given(const struct cli *cli, struct acl like, bool is_filter)
{
    acl_list acls = {0};
    VEC_EACH (option, &cli->options) {
        struct acl acl = like;
        enum acl_resource resource = resource_of_option(option->name);
        if (resource < ACL_TOPIC)
            continue;
        acl.pattern.resource = (int8_t)resource;
        acl.pattern.name = slice_from(resource == ACL_CLUSTER ? ACL_CLUSTER_NAME : option->value);
        if (cli_option(cli, "prefixed") && resource != ACL_CLUSTER)
            acl.pattern.type = ACL_PREFIXED;
        add_operations(cli, acl, is_filter, &acls);
    }
    if (!acls.count && is_filter) {
        like.pattern.type = cli_option(cli, "prefixed") ? ACL_PREFIXED : ACL_ANY;
        add_operations(cli, like, true, &acls);
    }
    return acls;
}

static acl_list filters_given(struct cli *cli, enum acl_pattern_type type)
{
    struct acl like = {
        {.resource = ACL_ANY, .type = (int8_t)type},
        {principal_given(cli), slice_from(cli_option(cli, "host")), ACL_ANY, ACL_ANY},
    };
    return acls_given(cli, like, true);
}

static int compare_acls(const void *a, const void *b)
{
    const struct acl *left = a, *right = b;
    int order = slice_compare(left->entry.principal, right->entry.principal);
    order = order ? order : left->pattern.resource - right->pattern.resource;
    order = order ? order : slice_compare(left->pattern.name, right->pattern.name);
    order = order ? order : left->pattern.type - right->pattern.type;
    return order ? order : acl_entry_compare(&left->entry, &right->entry);
}

static json_t *row_of(const struct acl *acl)
{
    return json_pack(
        "{s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "principal", zk_json_text(acl->entry.principal),
        "permission", json_text(acl_word_name(ACL_WORD_PERMISSION, acl->entry.permission)),
        "operation", json_text(acl_word_name(ACL_WORD_OPERATION, acl->entry.operation)), "resource",
        json_text(acl_word_name(ACL_WORD_RESOURCE, acl->pattern.resource)), "name",
        zk_json_text(acl->pattern.name), "pattern",
        json_text(acl_word_name(ACL_WORD_PATTERN_TYPE, acl->pattern.type)), "host",
        zk_json_text(acl->entry.host));
}

static void sort_and_drop_repeats(acl_list *acls)
{
    if (!acls->count)
        return;
    struct acl *items = acls->items;
    qsort(items, acls->count, sizeof *items, compare_acls);
    size_t kept = 1;
    for (size_t i = 1; i < acls->count; i++)
        if (compare_acls(&items[kept - 1], &items[i]))
            items[kept++] = items[i];
    acls->count = kept;
}

static void print_acls(const struct cli *cli, const acl_list *acls)
{
    json_t *rows = json_array();
    VEC_EACH (acl, acls)
        json_array_append_new(rows, row_of(acl));
    print_rows(cli, rows, COLUMNS);
}

static const void *ask(struct cli *cli, int16_t api, const void *request)
{
    brokers_find(cli);
    return brokers_call(cli, (struct call){brokers_any(cli), api, ACL_API_VERSION, request,
                                           .timeout_ms = CHANGE_TIMEOUT_MS});
}

static void check(int16_t error, struct slice message, const char *verb)
{
    if (error == KAFKA_SECURITY_DISABLED)
        fail("ACLs are off. Set authorizer.class.name and super.users on the brokers.");
    brokers_check(error, message, "%s ACLs", verb);
}

#define FILTER_FIELDS(acl)                                                                        \
    .resource_type_filter = (acl)->pattern.resource, .resource_name_filter = (acl)->pattern.name, \
    .pattern_type_filter = (acl)->pattern.type, .principal_filter = (acl)->entry.principal,       \
    .host_filter = (acl)->entry.host, .operation = (acl)->entry.operation,                        \
    .permission_type = (acl)->entry.permission

/* Frees the filters. */
static acl_list find(struct cli *cli, acl_list filters)
{
    acl_list found = {0};
    VEC_EACH (filter, &filters) {
        struct describe_acls_request request = {FILTER_FIELDS(filter)};
        const struct describe_acls_response *response = ask(cli, API_DESCRIBE_ACLS, &request);
        check(response->error_code, response->error_message, "list");
        WIRE_EACH (pattern, response, resources)
            WIRE_EACH (entry, pattern, acls)
                VEC_PUSH(&found, (struct acl){{pattern->resource_type, pattern->pattern_type,
                                               pattern->resource_name},
                                              {entry->principal, entry->host, entry->operation,
                                               entry->permission_type}});
    }
    VEC_FREE(&filters);
    sort_and_drop_repeats(&found);
    return found;
}

static int run_list(struct cli *cli)
{
    acl_list found = find(cli, filters_given(cli, ACL_MATCH));
    if (found.count || cli->json)
        print_acls(cli, &found);
    else
        say(TONE_PLAIN, "There is no such ACL.");
    VEC_FREE(&found);
    return EXIT_FINE;
}

static int create(struct cli *cli, enum acl_permission permission)
{
    struct acl like = {
        {.type = ACL_LITERAL},
        {principal_given(cli), host_to_store(cli), .permission = (int8_t)permission},
    };
    acl_list acls = acls_given(cli, like, false);
    if (!acls.count)
        fail("name a --topic, --group or --transactional-id, or the --cluster.");
    sort_and_drop_repeats(&acls);

    struct create_acls_request request = {0};
    struct create_acls_request_creation *next =
        WIRE_ARRAY(&cli->arena, &request, creations, create_acls_request_creation, acls.count);
    VEC_EACH (acl, &acls) {
        struct slice name = acl->pattern.name;
        struct problem problem;
        if (!acl_check(acl, &problem))
            fail("%s.", problem.text);
        if (name.data[name.len - 1] == '*' && (name.len > 1 || acl->pattern.type == ACL_PREFIXED))
            fail(
                "a * is a wildcard only by itself. For a prefix, leave it out and add --prefixed.");
        *next++ = (struct create_acls_request_creation){
            .resource_type = acl->pattern.resource,
            .resource_name = name,
            .resource_pattern_type = acl->pattern.type,
            .principal = acl->entry.principal,
            .host = acl->entry.host,
            .operation = acl->entry.operation,
            .permission_type = acl->entry.permission,
        };
    }
    const struct create_acls_response *response = ask(cli, API_CREATE_ACLS, &request);
    WIRE_EACH (result, response, results)
        check(result->error_code, result->error_message, "add");
    print_acls(cli, &acls);
    VEC_FREE(&acls);
    return EXIT_FINE;
}

static int run_allow(struct cli *cli)
{
    return create(cli, ACL_ALLOW);
}

static int run_deny(struct cli *cli)
{
    return create(cli, ACL_DENY);
}

/* Names each ACL in full, so that only what was shown can go. */
static void remove_exactly(struct cli *cli, const acl_list *acls)
{
    struct delete_acls_request request = {0};
    struct delete_acls_request_filter *next =
        WIRE_ARRAY(&cli->arena, &request, filters, delete_acls_request_filter, acls->count);
    VEC_EACH (acl, acls)
        *next++ = (struct delete_acls_request_filter){FILTER_FIELDS(acl)};
    const struct delete_acls_response *response = ask(cli, API_DELETE_ACLS, &request);
    WIRE_EACH (result, response, filter_results) {
        check(result->error_code, result->error_message, "remove");
        WIRE_EACH (match, result, matching_acls)
            check(match->error_code, match->error_message, "remove");
    }
}

static int run_remove(struct cli *cli)
{
    acl_list found = find(cli, filters_given(cli, ACL_LITERAL));
    size_t count = found.count;
    if (!count)
        fail("there is no such ACL. See odradek acl list.");
    if (!cli->json)
        print_acls(cli, &found);
    cli_confirm(cli, "This removes %zu ACL%s.", count, plural(count));
    remove_exactly(cli, &found);
    if (cli->json)
        print_acls(cli, &found);
    else
        say(TONE_PLAIN, "Removed %zu ACL%s.", count, plural(count));
    VEC_FREE(&found);
    return EXIT_FINE;
}

/* resource_of_option() knows the first four by their names. */
#define ACL_OPTIONS                                                                        \
    {"topic", "NAME", "A topic, or * for all; may be repeated, as may the next two", 't'}, \
        {"group", "NAME", "A consumer group", 'g'},                                        \
        {"transactional-id", "NAME", "A transactional id", 0},                             \
        {"cluster", NULL, "The cluster itself", 0},                                        \
        {"prefixed", NULL, "The names are prefixes", 0},                                   \
    {                                                                                      \
        "host", "ADDRESS", "Only for clients at this IP address", 0                        \
    }

#define ACL_DETAILS                                                                    \
    "A PRINCIPAL is like User:alice, alice, or * for all. OPERATIONS is a list like\n" \
    "read,describe."

const struct command acl_list_command = {
    .name = "acl list",
    .arguments = "[PRINCIPAL]",
    .summary = "List ACLs",
    .details = "For a resource it lists all that apply, wildcards and prefixes too.",
    .example = "acl list --topic orders",
    OPTIONS(ACL_OPTIONS),
    .run = run_list,
};

const struct command acl_allow_command = {
    .name = "acl allow",
    .arguments = "PRINCIPAL OPERATIONS",
    .summary = "Give rights",
    .details = ACL_DETAILS,
    .example = "acl allow alice read --topic orders --group billing",
    OPTIONS(ACL_OPTIONS),
    .run = run_allow,
};

const struct command acl_deny_command = {
    .name = "acl deny",
    .arguments = "PRINCIPAL OPERATIONS",
    .summary = "Forbid operations, whatever else allows them",
    .details = ACL_DETAILS,
    .example = "acl deny '*' write,delete --topic audit- --prefixed",
    OPTIONS(ACL_OPTIONS),
    .run = run_deny,
};

const struct command acl_remove_command = {
    .name = "acl remove",
    .arguments = "PRINCIPAL [OPERATIONS]",
    .summary = "Remove a principal's ACLs, both those that allow and those that deny",
    .details = ACL_DETAILS,
    .example = "acl remove alice read --topic orders",
    OPTIONS(ACL_OPTIONS, YES_OPTION),
    .run = run_remove,
};
