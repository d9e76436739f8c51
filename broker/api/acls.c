/* DescribeAcls, CreateAcls and DeleteAcls. Each filter and each new ACL succeeds or fails by
 * itself. */
#include "api/handlers.h"
#include "os/note.h"
#include "zk/acl_nodes.h"

#define NO_AUTHORIZER SLICE("No Authorizer is configured on the broker")

/* The two kinds of filter have the same fields, in structs of different types. */
#define FILTER_OF(in)                                                                        \
    ((struct acl){                                                                           \
        {(in)->resource_type_filter, (in)->pattern_type_filter, (in)->resource_name_filter}, \
        {(in)->principal_filter, (in)->host_filter, (in)->operation, (in)->permission_type}})

static struct slice explain(struct request *request, const char *what, const struct problem *why)
{
    return arena_printf(&request->arena, "The %s is not valid: %s.", what, why->text);
}

static void note_change(struct request *request, const char *verb,
                        const struct acl_pattern *pattern, const struct acl_entry *entry)
{
    note_info(request->broker->os, "%s %s an ACL: %s %s on %s %.*s%s to %.*s at %.*s",
              request->principal.data, verb, acl_word_name(ACL_WORD_PERMISSION, entry->permission),
              acl_word_name(ACL_WORD_OPERATION, entry->operation),
              acl_word_name(ACL_WORD_RESOURCE, pattern->resource), SLICE_ARGS(pattern->name),
              pattern->type == ACL_PREFIXED ? " (prefixed)" : "", SLICE_ARGS(entry->principal),
              SLICE_ARGS(entry->host));
}

struct description {
    struct request *request;
    struct acl filter;
    VEC(struct describe_acls_response_resource) resources;
};

static void describe_rules(void *arg, const struct acl_rules *rules)
{
    struct description *description = arg;
    struct describe_acls_response_resource out = {.resource_type = rules->pattern.resource,
                                                  .resource_name = rules->pattern.name,
                                                  .pattern_type = rules->pattern.type};
    for (size_t i = 0; i < rules->entries.count; i++) {
        const struct acl_entry *entry = &rules->entries.items[i];
        if (!acl_entry_matches(&description->filter.entry, entry))
            continue;
        if (!out.acls)
            out.acls = ARENA_NEW(&description->request->arena, struct describe_acls_response_acl,
                                 rules->entries.count - i);
        out.acls[out.acls_count++] =
            (struct describe_acls_response_acl){.principal = entry->principal,
                                                .host = entry->host,
                                                .operation = entry->operation,
                                                .permission_type = entry->permission};
    }
    if (out.acls)
        VEC_PUSH(&description->resources, out);
}

/* While ZooKeeper is out of reach it shows what this broker is using. */
static void describe(void *arg, UNUSED bool is_current)
{
    struct request *request = arg;
    const struct describe_acls_request *in = request->body;
    struct describe_acls_response *out = request->response;
    struct description description = {.request = request, .filter = FILTER_OF(in)};
    acl_index_each(request->asker.authorizer->acls, &description.filter.pattern, describe_rules,
                   &description);
    out->resources = description.resources.items;
    out->resources_count = (int32_t)description.resources.count;
    request_reply(request);
    VEC_FREE(&description.resources);
}

void handle_describe_acls(struct broker *broker, struct request *request)
{
    const struct describe_acls_request *in = request->body;
    struct describe_acls_response *out = request->response;
    struct problem why;
    if (!broker->authorizer) {
        out->error_code = KAFKA_SECURITY_DISABLED;
        out->error_message = NO_AUTHORIZER;
    } else if (!acl_check_filter(&FILTER_OF(in), &why)) {
        out->error_code = KAFKA_INVALID_REQUEST;
        out->error_message = explain(request, "filter", &why);
    } else {
        acl_store_catch_up(broker->authorizer->store, describe, request);
        return;
    }
    request_reply(request);
}

/* One request's edits, a pattern each. They live in its arena. */
struct edits {
    struct request *request;
    struct map by_path;
    size_t unfinished;
};

struct edit {
    struct acl_edit write;
    struct edits *all;
    VEC(int32_t) items; /* The places in the request of the creations or filters that concern it. */
};

static struct edits *edits_new(struct request *request)
{
    struct edits *all = ARENA_NEW(&request->arena, struct edits, 1);
    *all = (struct edits){.request = request, .unfinished = 1};
    return all;
}

static void edits_add(struct edits *all, const struct acl_pattern *pattern, int32_t item)
{
    struct arena *arena = &all->request->arena;
    struct arena scratch = {0};
    struct slice path = slice_from(zk_acl_path(&scratch, pattern));
    struct edit *edit = map_get(&all->by_path, path);
    if (!edit) {
        edit = ARENA_NEW(arena, struct edit, 1);
        *edit = (struct edit){.write.pattern = *pattern, .all = all};
        edit->write.pattern.name = arena_copy(arena, pattern->name);
        map_add(&all->by_path, arena_copy(arena, path), edit);
        all->unfinished++;
    }
    VEC_PUSH(&edit->items, item);
    arena_free(&scratch);
}

static void start_edit(struct edit *edit)
{
    struct authorizer *authorizer = edit->all->request->broker->authorizer;
    INVARIANT(authorizer);
    acl_write(authorizer->writer, &edit->write);
}

static void count_finished(struct edits *all)
{
    if (--all->unfinished)
        return;
    MAP_EACH (edit, &all->by_path, struct edit)
        VEC_FREE(&edit->items);
    map_free(&all->by_path);
    request_reply(all->request);
}

static struct acl acl_to_create(const struct request *request, int32_t item)
{
    const struct create_acls_request_creation *in =
        &((const struct create_acls_request *)request->body)->creations[item];
    return (struct acl){{in->resource_type, in->resource_pattern_type, in->resource_name},
                        {in->principal, in->host, in->operation, in->permission_type}};
}

static void on_created(struct acl_edit *write, UNUSED struct acl_entries removed,
                       enum kafka_error error, const char *message)
{
    struct edit *edit = CONTAINER_OF(write, struct edit, write);
    struct request *request = edit->all->request;
    struct create_acls_response *out = request->response;
    struct slice text = arena_copy(&request->arena, slice_from(message));
    for (size_t i = 0; i < edit->items.count; i++) {
        out->results[edit->items.items[i]] =
            (struct create_acls_response_result){.error_code = error, .error_message = text};
        if (!error)
            note_change(request, "added", &write->pattern, &write->to_add.items[i]);
    }
    count_finished(edit->all);
}

void handle_create_acls(struct broker *broker, struct request *request)
{
    const struct create_acls_request *in = request->body;
    struct create_acls_response *out = request->response;
    WIRE_ARRAY(&request->arena, out, results, create_acls_response_result, in->creations_count);
    struct edits *all = edits_new(request);
    for (int32_t i = 0; i < in->creations_count; i++) {
        struct acl acl = acl_to_create(request, i);
        struct problem why;
        if (!broker->authorizer) {
            out->results[i].error_code = KAFKA_SECURITY_DISABLED;
            out->results[i].error_message = NO_AUTHORIZER;
        } else if (!acl_check(&acl, &why) || !zk_acl_storable(&acl, &why)) {
            out->results[i].error_code = KAFKA_INVALID_REQUEST;
            out->results[i].error_message = explain(request, "ACL", &why);
        } else {
            edits_add(all, &acl.pattern, i);
        }
    }
    MAP_EACH (edit, &all->by_path, struct edit) {
        struct acl_entries *entries = &edit->write.to_add;
        entries->items = ARENA_NEW(&request->arena, struct acl_entry, edit->items.count);
        VEC_EACH (item, &edit->items)
            entries->items[entries->count++] = acl_to_create(request, *item).entry;
        edit->write.done = on_created;
        start_edit(edit);
    }
    count_finished(all);
}

static struct acl filter_at(const struct request *request, int32_t item)
{
    return FILTER_OF(&((const struct delete_acls_request *)request->body)->filters[item]);
}

/* The place of the first filter that matches, or -1. */
static int32_t claimant(const struct edit *edit, const struct acl_entry *entry)
{
    VEC_EACH (item, &edit->items) {
        struct acl filter = filter_at(edit->all->request, *item);
        if (acl_entry_matches(&filter.entry, entry))
            return *item;
    }
    return -1;
}

static bool removes(struct acl_edit *write, const struct acl_entry *entry)
{
    return claimant(CONTAINER_OF(write, struct edit, write), entry) >= 0;
}

/* The list doubles whenever its length is a power of two. */
static struct delete_acls_response_matching_acl *
add_match(struct arena *arena, struct delete_acls_response_filter_result *result)
{
    size_t count = (size_t)result->matching_acls_count++;
    if (!(count & (count - 1))) {
        struct delete_acls_response_matching_acl *longer =
            ARENA_NEW(arena, struct delete_acls_response_matching_acl, max_size(2 * count, 1));
        if (count)
            memcpy(longer, result->matching_acls, count * sizeof *longer);
        result->matching_acls = longer;
    }
    return &result->matching_acls[count];
}

static void on_deleted(struct acl_edit *write, struct acl_entries removed, enum kafka_error error,
                       const char *message)
{
    struct edit *edit = CONTAINER_OF(write, struct edit, write);
    struct request *request = edit->all->request;
    struct arena *arena = &request->arena;
    struct delete_acls_response *out = request->response;
    struct slice text = arena_copy(arena, slice_from(message));
    for (size_t i = 0; i < removed.count; i++) {
        const struct acl_entry *entry = &removed.items[i];
        *add_match(arena, &out->filter_results[claimant(edit, entry)]) =
            (struct delete_acls_response_matching_acl){
                .error_code = error,
                .error_message = text,
                .resource_type = write->pattern.resource,
                .resource_name = write->pattern.name,
                .pattern_type = write->pattern.type,
                .principal = arena_copy(arena, entry->principal),
                .host = arena_copy(arena, entry->host),
                .operation = entry->operation,
                .permission_type = entry->permission,
            };
        if (!error)
            note_change(request, "removed", &write->pattern, entry);
    }
    for (size_t i = 0; error && !removed.count && i < edit->items.count; i++) {
        out->filter_results[edit->items.items[i]].error_code = error;
        out->filter_results[edit->items.items[i]].error_message = text;
    }
    count_finished(edit->all);
}

struct search {
    struct edits *all;
    int32_t item;
    struct acl filter;
};

static void edit_if_matching(void *arg, const struct acl_rules *rules)
{
    struct search *search = arg;
    bool matches = rules->unreadable;
    for (size_t i = 0; !matches && i < rules->entries.count; i++)
        matches = acl_entry_matches(&search->filter.entry, &rules->entries.items[i]);
    if (matches)
        edits_add(search->all, &rules->pattern, search->item);
}

/* From a stale copy it could miss an ACL, and leave someone with a right that seems withdrawn. */
static void delete_matching(void *arg, bool is_current)
{
    struct request *request = arg;
    struct authorizer *authorizer = request->asker.authorizer;
    struct delete_acls_response *out = request->response;
    struct edits *all = edits_new(request);
    for (int32_t i = 0; i < out->filter_results_count; i++) {
        struct delete_acls_response_filter_result *result = &out->filter_results[i];
        struct search search = {all, i, filter_at(request, i)};
        struct problem why;
        if (!authorizer) {
            result->error_code = KAFKA_SECURITY_DISABLED;
            result->error_message = NO_AUTHORIZER;
        } else if (!acl_check_filter(&search.filter, &why)) {
            result->error_code = KAFKA_INVALID_REQUEST;
            result->error_message = explain(request, "filter", &why);
        } else if (!is_current) {
            result->error_code = KAFKA_REQUEST_TIMED_OUT;
            result->error_message = SLICE("The broker cannot read ZooKeeper now; try again.");
        } else {
            acl_index_each(authorizer->acls, &search.filter.pattern, edit_if_matching, &search);
        }
    }
    MAP_EACH (edit, &all->by_path, struct edit) {
        edit->write.removes = removes;
        edit->write.done = on_deleted;
        start_edit(edit);
    }
    count_finished(all);
}

void handle_delete_acls(struct broker *broker, struct request *request)
{
    const struct delete_acls_request *in = request->body;
    struct delete_acls_response *out = request->response;
    WIRE_ARRAY(&request->arena, out, filter_results, delete_acls_response_filter_result,
               in->filters_count);
    if (broker->authorizer)
        acl_store_catch_up(broker->authorizer->store, delete_matching, request);
    else
        delete_matching(request, false);
}
