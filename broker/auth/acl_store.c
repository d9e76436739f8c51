#include "auth/acl_store.h"

#include "cluster/change_feed.h"
#include "os/note.h"
#include "wire/base/plural.h"
#include "zk/acl_nodes.h"

enum {
    RETRY_MS = 2000,
    /* A change takes three round trips to arrive. More than this, and they keep coming. */
    MOST_CATCH_UP_ROUNDS = 16,
};

struct stream {
    struct acl_store *store;
    enum acl_pattern_type type;
    struct change_feed *feed;
    bool is_followed;
};

struct acl_store {
    struct os *os;
    struct zk_client *zk;
    struct zk_scope *scope;
    struct stream streams[2];
    struct acl_index index;
    size_t reads; /* Under way. */
    os_cb *loaded;
    void *loaded_arg;
    struct timer retry;

    /* A load fills an index of its own, as half of the ACLs could allow what all of them deny. */
    struct acl_index next;
    size_t load_reads;
    bool load_failed;
    bool load_again;
};

struct errand {
    struct acl_store *store;
    struct acl_pattern pattern;
    bool is_for_load;
    char name[];
};

static void load(struct acl_store *store);

static void start_read(struct acl_store *store, struct acl_pattern pattern, bool is_for_load,
                       enum zk_read_kind kind, const char *path, zk_cb *done)
{
    struct errand *errand = xcalloc(1, sizeof *errand + pattern.name.len);
    *errand = (struct errand){store, pattern, is_for_load};
    if (pattern.name.len)
        memcpy(errand->name, pattern.name.data, pattern.name.len);
    errand->pattern.name.data = errand->name;
    store->reads++;
    store->load_reads += is_for_load;
    zk_read(store->scope, kind, path, false, done, errand);
}

static void finish_load(struct acl_store *store)
{
    if (store->load_failed) {
        acl_index_free(&store->next);
        timer_start(&store->retry, RETRY_MS);
        return;
    }
    acl_index_free(&store->index);
    store->index = store->next;
    store->next = (struct acl_index){0};
    note_info(store->os, "read %zu ACL%s", store->index.entry_count,
              plural(store->index.entry_count));
    if (store->load_again) {
        load(store);
    } else if (store->loaded) {
        os_cb *loaded = store->loaded;
        store->loaded = NULL;
        loaded(store->loaded_arg);
    }
}

static void end_read(struct errand *errand, const struct zk_result *result)
{
    struct acl_store *store = errand->store;
    bool is_for_load = errand->is_for_load;
    free(errand);
    store->reads--;
    if (!is_for_load)
        return;
    store->load_failed |= zk_cut_short(result);
    if (--store->load_reads == 0)
        finish_load(store);
}

void acl_store_learn(struct acl_store *store, const struct acl_pattern *pattern,
                     struct acl_entries entries)
{
    acl_index_set(&store->index, pattern, entries);
    if (store->load_reads)
        acl_index_set(&store->next, pattern, entries);
}

static void take_unreadable(const struct errand *errand, const char *path, const char *why)
{
    struct acl_store *store = errand->store;
    const struct acl_rules *known = acl_index_find(&store->index, &errand->pattern);
    if (!known || !known->unreadable)
        note_error(store->os,
                   "cannot read the ACLs in %s: %s; until that znode is corrected or deleted, "
                   "only super.users may use what it covers",
                   path, why);
    acl_index_set_unreadable(&store->index, &errand->pattern);
    if (store->load_reads)
        acl_index_set_unreadable(&store->next, &errand->pattern);
    if (!timer_running(&store->retry))
        timer_start(&store->retry, RETRY_MS);
}

static void take_node(const struct errand *errand, const struct zk_result *result)
{
    struct arena arena = {0};
    struct acl_entries entries = {0};
    struct problem problem;
    if (result->error && result->error != ZK_NO_NODE)
        take_unreadable(errand, result->path, zk_error_text(result->error));
    else if (!result->error && !zk_acls_decode(&arena, result->data, &entries, &problem))
        take_unreadable(errand, result->path, problem.text);
    else if (errand->is_for_load)
        acl_index_set(&errand->store->next, &errand->pattern, entries);
    else
        acl_store_learn(errand->store, &errand->pattern, entries);
    arena_free(&arena);
}

static void node_read(void *arg, const struct zk_result *result)
{
    if (!zk_cut_short(result))
        take_node(arg, result);
    end_read(arg, result);
}

static void read_node(struct acl_store *store, struct acl_pattern pattern, bool is_for_load)
{
    struct arena arena = {0};
    const char *path = zk_acl_path(&arena, &pattern);
    if (zk_read_valid(path))
        start_read(store, pattern, is_for_load, ZK_GET, path, node_read);
    arena_free(&arena);
}

static void listed(void *arg, const struct zk_result *result)
{
    struct errand *errand = arg;
    struct acl_store *store = errand->store;
    if (result->error && !zk_cut_short(result) && !store->load_failed) {
        note_error(store->os, "cannot list the ACLs in %s: %s; trying again", result->path,
                   zk_error_text(result->error));
        store->load_failed = true;
    }
    for (size_t i = 0; !result->error && i < result->child_count; i++) {
        errand->pattern.name = slice_from(result->children[i]);
        read_node(store, errand->pattern, true);
    }
    end_read(errand, result);
}

static void load(struct acl_store *store)
{
    store->load_again = store->load_reads > 0;
    if (store->load_again)
        return;
    store->load_failed = false;
    /* This server may lag behind the one through which an ACL was changed. */
    zk_read(store->scope, ZK_SYNC, "/", false, NULL, NULL);
    struct arena arena = {0};
    for (int type = ACL_LITERAL; type <= ACL_PREFIXED; type++) {
        for (int resource = ACL_TOPIC; resource < ACL_RESOURCE_LIMIT; resource++) {
            const char *parent = zk_acl_parent(&arena, type, resource);
            zk_ensure_path(store->scope, parent, NULL, NULL);
            struct acl_pattern kind = {.resource = (int8_t)resource, .type = (int8_t)type};
            start_read(store, kind, true, ZK_CHILDREN, parent, listed);
        }
    }
    arena_free(&arena);
}

static void reread_if_unreadable(void *store, const struct acl_rules *rules)
{
    if (rules->unreadable)
        read_node(store, rules->pattern, false);
}

/* Whoever mends a znode by hand sends no notification. */
static void retry(void *arg)
{
    struct acl_store *store = arg;
    if (store->load_failed)
        load(store);
    else
        acl_index_each(&store->index, &(struct acl_pattern){.resource = ACL_ANY, .type = ACL_ANY},
                       reread_if_unreadable, store);
}

static void on_change(void *arg, const struct zk_result *notification)
{
    struct stream *stream = arg;
    struct acl_store *store = stream->store;
    stream->is_followed = true;
    if (!notification) {
        if (store->streams[0].is_followed && store->streams[1].is_followed)
            load(store);
        return;
    }
    struct arena arena = {0};
    struct acl_pattern pattern;
    struct problem problem;
    if (zk_acl_change_decode(&arena, stream->type, notification->data, &pattern, &problem)) {
        read_node(store, pattern, false);
    } else {
        note_warn(store->os, "%s does not say what changed, as %s; reading all ACLs again",
                  notification->path, problem.text);
        load(store);
    }
    arena_free(&arena);
}

/* One load, once both streams are followed again, covers what either has missed. */
static void on_event(void *arg, enum zk_event event)
{
    struct acl_store *store = arg;
    if (event == ZK_EXPIRED)
        store->streams[0].is_followed = store->streams[1].is_followed = false;
}

struct acl_store *acl_store_start(struct os *os, struct zk_client *zk, os_cb *loaded, void *arg)
{
    struct acl_store *store = NEW(struct acl_store);
    *store = (struct acl_store){.os = os, .zk = zk, .loaded = loaded, .loaded_arg = arg};
    store->scope = zk_scope_open(zk, (struct zk_observer){.on_event = on_event, .arg = store});
    timer_init(&store->retry, os, retry, store);
    for (size_t i = 0; i < COUNT_OF(store->streams); i++) {
        struct stream *stream = &store->streams[i];
        *stream = (struct stream){.store = store, .type = i ? ACL_PREFIXED : ACL_LITERAL};
        stream->feed = change_feed_follow(os, zk, zk_acl_changes_parent(stream->type),
                                          ZK_ACL_CHANGE_PREFIX, on_change, stream);
    }
    return store;
}

const struct acl_index *acl_store_index(const struct acl_store *store)
{
    return &store->index;
}

struct catch_up {
    struct acl_store *store;
    acl_caught_up_cb *done;
    void *arg;
    int rounds;
};

/* A session hears of its watches before it gets the answer to a later call. */
static void synced(void *arg, const struct zk_result *result)
{
    struct catch_up *wait = arg;
    struct acl_store *store = wait->store;
    if (!result->error && ++wait->rounds < MOST_CATCH_UP_ROUNDS &&
        (store->reads || change_feed_is_behind(store->streams[0].feed) ||
         change_feed_is_behind(store->streams[1].feed))) {
        zk_read(store->scope, ZK_SYNC, "/", false, synced, wait);
        return;
    }
    wait->done(wait->arg, !result->error && !store->load_failed);
    free(wait);
}

void acl_store_catch_up(struct acl_store *store, acl_caught_up_cb *done, void *arg)
{
    if (!zk_is_connected(store->zk)) {
        done(arg, false);
        return;
    }
    struct catch_up *wait = NEW(struct catch_up);
    *wait = (struct catch_up){.store = store, .done = done, .arg = arg};
    zk_read(store->scope, ZK_SYNC, "/", false, synced, wait);
}

void acl_store_stop(struct acl_store *store)
{
    zk_scope_close(store->scope);
    for (size_t i = 0; i < COUNT_OF(store->streams); i++)
        change_feed_free(store->streams[i].feed);
    timer_stop(&store->retry);
}

void acl_store_free(struct acl_store *store)
{
    acl_index_free(&store->index);
    acl_index_free(&store->next);
    free(store);
}
