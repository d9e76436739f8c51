#include "auth/authorizer.h"

#include "config/config.h"
#include "os/note.h"

/* A client that is denied tries again at once, and must not use up the lines that others' denials
 * need. So each denial is noted once in a window. */
enum {
    DENIAL_WINDOW_MS = 10 * 1000,
    NOTED_DENIALS_PER_WINDOW = 200,
    NOTED_TEXT_BYTES = 300,
};

static bool is_super_user(const struct asker *asker)
{
    return map_get(&asker->authorizer->super_users, asker->subject.principal) != NULL;
}

int32_t asker_operations(const struct asker *asker, enum acl_resource resource, struct slice name)
{
    const struct authorizer *authorizer = asker->authorizer;
    int32_t all = acl_operations_of(resource);
    if (!authorizer || is_super_user(asker))
        return all;
    struct acl_verdict verdict = acl_index_judge(authorizer->acls, asker->subject, resource, name);
    if (!verdict.covered)
        return authorizer->config->allow_everyone_if_no_acl_found ? all : 0;
    return all & verdict.allowed & ~verdict.denied;
}

bool asker_could_on_some(const struct asker *asker, enum acl_operation operation,
                         enum acl_resource resource)
{
    const struct authorizer *authorizer = asker->authorizer;
    return !authorizer || is_super_user(asker) ||
           acl_index_allows_some(authorizer->acls, asker->subject, resource, operation,
                                 authorizer->config->allow_everyone_if_no_acl_found);
}

static void forget_denials(void *arg)
{
    struct authorizer *authorizer = arg;
    MAP_EACH (line, &authorizer->noted_denials, char)
        free(line);
    map_free(&authorizer->noted_denials);
}

static struct slice shortened(struct slice text)
{
    return (struct slice){text.data, min_size(text.len, NOTED_TEXT_BYTES)};
}

void asker_note_denial(const struct asker *asker, enum acl_operation operation,
                       enum acl_resource resource, struct slice name)
{
    struct authorizer *authorizer = asker->authorizer;
    authorizer->denials[resource]++;
    if (!timer_running(&authorizer->forget_denials))
        timer_start(&authorizer->forget_denials, DENIAL_WINDOW_MS);
    if (authorizer->noted_denials.count == NOTED_DENIALS_PER_WINDOW)
        return;
    char *line = xprintf(
        "%s on %s %.*s to %.*s at %s, in %s", acl_word_name(ACL_WORD_OPERATION, (int)operation),
        acl_word_name(ACL_WORD_RESOURCE, (int)resource), SLICE_ARGS(shortened(name)),
        SLICE_ARGS(shortened(asker->subject.principal)), asker->subject.host, asker->api_name);
    if (map_get(&authorizer->noted_denials, slice_from(line))) {
        free(line);
        return;
    }
    map_add(&authorizer->noted_denials, slice_from(line), line);
    if (operation == ACL_CLUSTER_ACTION)
        note_sparingly(authorizer->os, NOTE_WARN,
                       "denied %s; if that is a broker, add it to super.users", line);
    else
        note_sparingly(authorizer->os, NOTE_INFO, "denied %s", line);
}

struct authorizer *authorizer_start(struct os *os, struct zk_client *zk,
                                    const struct broker_config *config, os_cb *loaded, void *arg)
{
    struct authorizer *authorizer = NEW(struct authorizer);
    authorizer->os = os;
    authorizer->config = config;
    timer_init(&authorizer->forget_denials, os, forget_denials, authorizer);
    struct slice rest = slice_from(config->super_users);
    for (struct slice user; slice_split(&rest, ';', &user);) {
        user = slice_trim(user);
        if (user.len && !map_get(&authorizer->super_users, user))
            map_add(&authorizer->super_users, user, authorizer);
    }
    authorizer->store = acl_store_start(os, zk, loaded, arg);
    authorizer->writer = acl_writer_new(zk, authorizer->store);
    authorizer->acls = acl_store_index(authorizer->store);
    return authorizer;
}

void authorizer_stop(struct authorizer *authorizer)
{
    acl_writer_free(authorizer->writer);
    acl_store_stop(authorizer->store);
}

void authorizer_free(struct authorizer *authorizer)
{
    if (!authorizer)
        return;
    acl_store_free(authorizer->store);
    timer_stop(&authorizer->forget_denials);
    forget_denials(authorizer);
    map_free(&authorizer->super_users);
    free(authorizer);
}
