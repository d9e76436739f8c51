#include "cluster/config_changes.h"

#include "os/note.h"
#include "zk/configs.h"

enum {
    KEEP_MS = 15 * 60 * 1000, /* As Kafka does. */
    PURGE_INTERVAL_MS = 5 * 60 * 1000,
    RETRY_MS = 1000,
};

struct config_changes {
    struct os *os;
    struct zk_scope *scope;
    config_changed_cb *changed;
    void *arg;
    bool following; /* Whether every change up to last_number has been reported. */
    int32_t last_number;
    struct timer restart_timer;
    struct timer purge_timer;
};

static bool parse_number(const char *name, int32_t *number)
{
    struct slice prefix = SLICE(ZK_CONFIG_CHANGE_PREFIX);
    return slice_starts_with(slice_from(name), prefix) &&
           slice_to_i32(slice_from(name + prefix.len), number);
}

static void read_child(struct config_changes *changes, const char *name, zk_cb *done)
{
    char *path = xprintf(ZK_CONFIG_CHANGES "/%s", name);
    zk_read(changes->scope, ZK_GET, path, false, done, changes);
    free(path);
}

/* Every broker purges, so a node that has gone meanwhile is no surprise. */
static void purge_if_old(void *arg, const struct zk_result *result)
{
    struct config_changes *changes = arg;
    if (result->error || changes->os->wall_ms - result->stat.ctime_ms < KEEP_MS)
        return;
    struct zk_op op = {ZK_DELETE, result->path, .version = ZK_ANY_VERSION};
    zk_multi(changes->scope, &op, 1, NULL, NULL);
}

static void purge_listed(void *arg, const struct zk_result *result)
{
    struct config_changes *changes = arg;
    if (result->error || result->child_count == 0)
        return;
    for (size_t i = 0; i < result->child_count; i++)
        read_child(changes, result->children[i], purge_if_old);
    timer_start(&changes->purge_timer, PURGE_INTERVAL_MS);
}

static void purge(void *arg)
{
    struct config_changes *changes = arg;
    zk_read(changes->scope, ZK_CHILDREN, ZK_CONFIG_CHANGES, false, purge_listed, changes);
}

static void notification_read(void *arg, const struct zk_result *result)
{
    struct config_changes *changes = arg;
    if (zk_cut_short(result))
        return;
    struct arena arena = {0};
    struct problem problem;
    const char *path = NULL;
    if (!result->error && !(path = zk_config_change_decode(&arena, result->data, &problem)))
        note_warn(changes->os, "%s does not say what changed, as %s; reading all settings again",
                  result->path, problem.text);
    changes->changed(changes->arg, path);
    arena_free(&arena);
}

static void listed(void *arg, const struct zk_result *result)
{
    struct config_changes *changes = arg;
    if (zk_cut_short(result))
        return;
    if (result->error) {
        note_warn(changes->os, "cannot list " ZK_CONFIG_CHANGES ": %s; trying again",
                  zk_error_text(result->error));
        timer_start(&changes->restart_timer, RETRY_MS);
        return;
    }
    int32_t seen = changes->following ? changes->last_number : -1;
    changes->last_number = seen;
    for (size_t i = 0; i < result->child_count; i++) {
        int32_t number;
        if (!parse_number(result->children[i], &number) || number <= seen)
            continue;
        if (number > changes->last_number)
            changes->last_number = number;
        if (changes->following)
            read_child(changes, result->children[i], notification_read);
    }
    if (result->child_count > 0 && !timer_running(&changes->purge_timer))
        timer_start(&changes->purge_timer, PURGE_INTERVAL_MS);
    if (!changes->following) {
        changes->following = true;
        changes->changed(changes->arg, NULL);
    }
}

static void list_and_watch(struct config_changes *changes)
{
    zk_read(changes->scope, ZK_CHILDREN, ZK_CONFIG_CHANGES, true, listed, changes);
}

static void restart(void *arg)
{
    struct config_changes *changes = arg;
    changes->following = false;
    timer_stop(&changes->restart_timer);
    zk_ensure_path(changes->scope, ZK_CONFIG_CHANGES, NULL, NULL);
    list_and_watch(changes);
}

static void on_event(void *arg, enum zk_event event)
{
    if (event == ZK_NEW_SESSION)
        restart(arg);
}

/* A parent that is made anew counts from zero again. */
static void on_change(void *arg, enum zk_change change, UNUSED const char *path)
{
    if (change == ZK_DELETED)
        restart(arg);
    else
        list_and_watch(arg);
}

struct config_changes *config_changes_follow(struct os *os, struct zk_client *zk,
                                             config_changed_cb *changed, void *arg)
{
    struct config_changes *changes = NEW(struct config_changes);
    *changes = (struct config_changes){.os = os, .changed = changed, .arg = arg};
    timer_init(&changes->restart_timer, os, restart, changes);
    timer_init(&changes->purge_timer, os, purge, changes);
    changes->scope = zk_scope_open(zk, (struct zk_observer){on_event, on_change, changes});
    if (zk_session_id(changes->scope))
        restart(changes);
    return changes;
}

void config_changes_free(struct config_changes *changes)
{
    if (!changes)
        return;
    zk_scope_close(changes->scope);
    timer_stop(&changes->restart_timer);
    timer_stop(&changes->purge_timer);
    free(changes);
}
