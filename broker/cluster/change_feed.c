#include "cluster/change_feed.h"

#include "os/note.h"

enum {
    KEEP_MS = 15 * 60 * 1000, /* As Kafka does. */
    PURGE_INTERVAL_MS = 5 * 60 * 1000,
    RETRY_MS = 1000,
};

struct change_feed {
    struct os *os;
    struct zk_scope *scope;
    const char *parent;
    const char *prefix;
    change_cb *changed;
    void *arg;
    bool following; /* Whether every change up to last_number has been reported. */
    int32_t last_number;
    size_t reads; /* Under way, the purge's aside. */
    struct timer restart_timer;
    struct timer purge_timer;
};

struct notification {
    int32_t number;
    const char *name;
};

static bool parse_number(const struct change_feed *feed, const char *name, int32_t *number)
{
    struct slice prefix = slice_from(feed->prefix);
    return slice_starts_with(slice_from(name), prefix) &&
           slice_to_i32(slice_from(name + prefix.len), number);
}

static void read_child(struct change_feed *feed, const char *name, zk_cb *done)
{
    char *path = xprintf("%s/%s", feed->parent, name);
    zk_read(feed->scope, ZK_GET, path, false, done, feed);
    free(path);
}

/* Every broker purges, so a node that has gone meanwhile is no surprise. */
static void purge_if_old(void *arg, const struct zk_result *result)
{
    struct change_feed *feed = arg;
    if (result->error || feed->os->wall_ms - result->stat.ctime_ms < KEEP_MS)
        return;
    struct zk_op op = {ZK_DELETE, result->path, .version = ZK_ANY_VERSION};
    zk_multi(feed->scope, &op, 1, NULL, NULL);
}

static void purge_listed(void *arg, const struct zk_result *result)
{
    struct change_feed *feed = arg;
    if (result->error || result->child_count == 0)
        return;
    for (size_t i = 0; i < result->child_count; i++)
        read_child(feed, result->children[i], purge_if_old);
    timer_start(&feed->purge_timer, PURGE_INTERVAL_MS);
}

static void purge(void *arg)
{
    struct change_feed *feed = arg;
    zk_read(feed->scope, ZK_CHILDREN, feed->parent, false, purge_listed, feed);
}

static void notification_read(void *arg, const struct zk_result *result)
{
    struct change_feed *feed = arg;
    feed->reads--;
    if (!zk_cut_short(result))
        feed->changed(feed->arg, result->error ? NULL : result);
}

static int compare_notifications(const void *a, const void *b)
{
    const struct notification *left = a, *right = b;
    return (left->number > right->number) - (left->number < right->number);
}

static void read_news(struct change_feed *feed, const struct zk_result *listing)
{
    int32_t seen = feed->following ? feed->last_number : -1;
    feed->last_number = seen;
    VEC(struct notification) news = {0};
    for (size_t i = 0; i < listing->child_count; i++) {
        int32_t number;
        if (!parse_number(feed, listing->children[i], &number) || number <= seen)
            continue;
        if (number > feed->last_number)
            feed->last_number = number;
        if (feed->following)
            VEC_PUSH(&news, (struct notification){number, listing->children[i]});
    }
    if (news.count)
        qsort(news.items, news.count, sizeof *news.items, compare_notifications);
    feed->reads += news.count;
    VEC_EACH (notification, &news)
        read_child(feed, notification->name, notification_read);
    VEC_FREE(&news);
}

static void listed(void *arg, const struct zk_result *result)
{
    struct change_feed *feed = arg;
    feed->reads--;
    if (zk_cut_short(result))
        return;
    if (result->error) {
        note_warn(feed->os, "cannot list %s: %s; trying again", feed->parent,
                  zk_error_text(result->error));
        timer_start(&feed->restart_timer, RETRY_MS);
        return;
    }
    read_news(feed, result);
    if (result->child_count > 0 && !timer_running(&feed->purge_timer))
        timer_start(&feed->purge_timer, PURGE_INTERVAL_MS);
    if (!feed->following) {
        feed->following = true;
        feed->changed(feed->arg, NULL);
    }
}

static void list_and_watch(struct change_feed *feed)
{
    feed->reads++;
    zk_read(feed->scope, ZK_CHILDREN, feed->parent, true, listed, feed);
}

static void restart(void *arg)
{
    struct change_feed *feed = arg;
    feed->following = false;
    timer_stop(&feed->restart_timer);
    zk_ensure_path(feed->scope, feed->parent, NULL, NULL);
    list_and_watch(feed);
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

struct change_feed *change_feed_follow(struct os *os, struct zk_client *zk, const char *parent,
                                       const char *prefix, change_cb *changed, void *arg)
{
    struct change_feed *feed = NEW(struct change_feed);
    *feed = (struct change_feed){
        .os = os, .parent = parent, .prefix = prefix, .changed = changed, .arg = arg};
    timer_init(&feed->restart_timer, os, restart, feed);
    timer_init(&feed->purge_timer, os, purge, feed);
    feed->scope = zk_scope_open(zk, (struct zk_observer){on_event, on_change, feed});
    if (zk_session_id(feed->scope))
        restart(feed);
    return feed;
}

bool change_feed_is_behind(const struct change_feed *feed)
{
    return feed->reads > 0 || !feed->following;
}

void change_feed_free(struct change_feed *feed)
{
    if (!feed)
        return;
    zk_scope_close(feed->scope);
    timer_stop(&feed->restart_timer);
    timer_stop(&feed->purge_timer);
    free(feed);
}
