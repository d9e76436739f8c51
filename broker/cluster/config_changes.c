#include "cluster/config_changes.h"

#include "cluster/change_feed.h"
#include "os/note.h"
#include "zk/configs.h"

struct config_changes {
    struct os *os;
    struct change_feed *feed;
    config_changed_cb *changed;
    void *arg;
};

static void on_change(void *arg, const struct zk_result *notification)
{
    struct config_changes *changes = arg;
    struct arena arena = {0};
    struct problem problem;
    const char *path = NULL;
    if (notification && !(path = zk_config_change_decode(&arena, notification->data, &problem)))
        note_warn(changes->os, "%s does not say what changed, as %s; reading all settings again",
                  notification->path, problem.text);
    changes->changed(changes->arg, path);
    arena_free(&arena);
}

struct config_changes *config_changes_follow(struct os *os, struct zk_client *zk,
                                             config_changed_cb *changed, void *arg)
{
    struct config_changes *changes = NEW(struct config_changes);
    *changes = (struct config_changes){.os = os, .changed = changed, .arg = arg};
    changes->feed =
        change_feed_follow(os, zk, ZK_CONFIG_CHANGES, ZK_CONFIG_CHANGE_PREFIX, on_change, changes);
    return changes;
}

void config_changes_free(struct config_changes *changes)
{
    if (!changes)
        return;
    change_feed_free(changes->feed);
    free(changes);
}
