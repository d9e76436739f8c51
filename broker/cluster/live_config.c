#include "cluster/live_config.h"

#include "cluster/client_configs.h"
#include "cluster/config_changes.h"
#include "config/dynamic.h"
#include "config/stored_passwords.h"
#include "config/table.h"
#include "config/topic_name.h"
#include "config/topic_settings.h"
#include "os/note.h"
#include "wire/base/map.h"
#include "zk/configs.h"

#define PLAYING_SAFE                                                                             \
    "Nothing is deleted or compacted until that is corrected. Meanwhile min.insync.replicas is " \
    "at least 2, and unclean election is off."
#define NO_QUOTAS "is ignored: this broker has no quotas of that kind"

/* Stand in for the zxid of a znode's last change. */
enum {
    ZXID_ABSENT = 0,
    ZXID_UNKNOWN = -1,
};

struct live_topic {
    char *name;
    int64_t zxid;
    struct overrides own;          /* Only usable ones. */
    bool distrusted;               /* Its znode may ask for a longer retention than own does. */
    struct topic_config *resolved; /* NULL while the broker's settings say it all. */
    struct arena arena;            /* Holds resolved. */
};

struct live_config {
    struct os *os;
    struct broker_config *config;
    struct zk_scope *scope;         /* NULL once stopped. */
    struct zk_scope *request_scope; /* Also NULL during a long outage. */
    struct zk_client *zk;
    bool disconnected;
    struct config_changes *changes;
    struct map topics;
    struct client_configs clients;
    int64_t layer_zxids[CONFIG_LAYERS];
    struct list observers;
    os_cb *loaded; /* NULL once it has run. */
    void *loaded_arg;
};

/* Reads that one caller waits for. */
struct pass {
    struct live_config *live;
    size_t pending;
    bool for_request;
    os_cb *done;
    void *arg;
};

static void announce(struct live_config *live, const char *topic)
{
    LIST_EACH (observer, &live->observers, struct live_config_observer, link)
        observer->on_change(observer->arg, topic);
}

/* Returns the memory of the earlier settings, which observers use until they have been told. */
static struct arena resolve(struct live_config *live, struct live_topic *topic)
{
    struct arena earlier = topic->arena;
    topic->arena = (struct arena){0};
    topic->resolved = NULL;
    if (topic->own.entries.count == 0 && !topic->distrusted)
        return earlier;
    struct problem problem;
    topic->resolved = ARENA_NEW(&topic->arena, struct topic_config, 1);
    INVARIANT(topic_settings_resolve(live->config, &topic->own, &topic->arena, topic->resolved,
                                     &problem));
    if (topic->distrusted)
        topic_config_play_safe(topic->resolved);
    return earlier;
}

static void resolve_all(struct live_config *live)
{
    VEC(struct arena) earlier = {0};
    MAP_EACH (topic, &live->topics, struct live_topic) {
        if (topic->resolved)
            VEC_PUSH(&earlier, resolve(live, topic));
    }
    announce(live, NULL);
    VEC_EACH (arena, &earlier)
        arena_free(arena);
    VEC_FREE(&earlier);
}

/* Whether the znode may differ from the one last seen at *zxid. */
static bool is_news(int64_t *zxid, const struct zk_result *result)
{
    int64_t earlier = *zxid;
    if (result->error)
        *zxid = result->error == ZK_NO_NODE ? ZXID_ABSENT : ZXID_UNKNOWN;
    else
        *zxid = result->stat.mzxid;
    return *zxid != earlier || *zxid == ZXID_UNKNOWN;
}

static bool decode(struct live_config *live, const struct zk_result *result,
                   struct overrides *settings)
{
    struct problem problem;
    if (result->error == ZK_NO_NODE)
        return true;
    if (result->error)
        problem_set(&problem, "%s", zk_error_text(result->error));
    else if (zk_config_decode(result->data, settings, &problem))
        return true;
    note_error(live->os, "cannot read %s: %s. " PLAYING_SAFE, result->path, problem.text);
    return false;
}

/* Leaves out unknown settings. A wrong value gives way to the last good one. */
static struct overrides select_usable(struct live_config *live, struct live_topic *topic,
                                      const char *path, const struct overrides *stored)
{
    struct overrides usable = {0};
    VEC_EACH (entry, &stored->entries) {
        struct slice name = slice_from(entry->name);
        const char *value = entry->value;
        struct problem problem;
        if (!setting_accept(SCOPE_TOPIC, name, slice_from(value), &problem)) {
            bool known = setting_find(SCOPE_TOPIC, name) != NULL;
            NOTE_AT(live->os, known ? NOTE_ERROR : NOTE_WARN, "%s: %s %s", path, problem.text,
                    known ? PLAYING_SAFE : "It is ignored.");
            topic->distrusted |= known;
            value = overrides_get(&topic->own, entry->name);
        }
        if (value)
            overrides_set(&usable, name, slice_from(value));
    }
    return usable;
}

static struct live_topic *topic_entry(struct live_config *live, const char *name)
{
    struct live_topic *topic = map_get(&live->topics, slice_from(name));
    if (!topic) {
        topic = NEW(struct live_topic);
        topic->name = xstrdup(name);
        map_add(&live->topics, slice_from(topic->name), topic);
    }
    return topic;
}

static void apply_topic(struct live_config *live, const char *name, const struct zk_result *result)
{
    if (result->error == ZK_NO_NODE && !map_get(&live->topics, slice_from(name)))
        return;
    struct live_topic *topic = topic_entry(live, name);
    if (!is_news(&topic->zxid, result))
        return;
    struct overrides stored = {0};
    topic->distrusted = !decode(live, result, &stored);
    if (!topic->distrusted) {
        struct overrides usable = select_usable(live, topic, result->path, &stored);
        overrides_free(&topic->own);
        topic->own = usable;
    }
    overrides_free(&stored);

    bool had_own = topic->resolved != NULL;
    struct arena earlier = resolve(live, topic);
    if (had_own || topic->resolved)
        announce(live, name);
    arena_free(&earlier);
}

static void note_unused(struct live_config *live, enum config_layer layer, const char *path,
                        const struct overrides *stored)
{
    VEC_EACH (entry, &stored->entries) {
        const struct setting *setting = setting_find(SCOPE_BROKER, slice_from(entry->name));
        struct problem why;
        if (!config_dynamic_belongs(layer, slice_from(entry->name), &why))
            note_warn(live->os, "%s: %s Here it is ignored", path, why.text);
        else if (!setting || !setting->dynamic)
            note_warn(live->os, "%s: %s is ignored, as it is not a dynamic broker setting", path,
                      entry->name);
        else if (setting->support == SETTING_NO_EFFECT)
            note_info(live->os, "%s: %s has no effect. %s", path, entry->name, setting->doc);
    }
}

static void passwords_renewed(void *arg, const struct zk_result *result)
{
    struct live_config *live = arg;
    if (!result->error)
        note_info(live->os,
                  "encrypted the stored passwords anew; password.encoder.old.secret may go");
    else if (result->error != ZK_ABANDONED)
        note_warn(live->os,
                  "cannot encrypt the stored passwords anew: %s; keep password.encoder.old.secret "
                  "for another start",
                  zk_error_text(result->error));
}

/* Their values stay the same, so nobody needs a notification. */
static void renew_passwords(struct live_config *live, const struct zk_result *result,
                            struct overrides *stored)
{
    if (!live->scope || !stored_passwords_renew(live->config, stored))
        return;
    struct arena arena = {0};
    struct zk_op op = {ZK_SET, result->path, zk_config_encode(&arena, stored),
                       .version = result->stat.version};
    zk_multi(live->scope, &op, 1, passwords_renewed, live);
    arena_free(&arena);
}

static void apply_layer(struct live_config *live, enum config_layer layer,
                        const struct zk_result *result)
{
    if (!is_news(&live->layer_zxids[layer], result))
        return;
    struct overrides stored = {0};
    struct problem problem;
    if (!decode(live, result, &stored))
        config_dynamic_distrust(live->config, layer);
    else if (!config_dynamic_apply(live->config, layer, &stored, &problem))
        note_error(live->os, "%s: %s " PLAYING_SAFE, result->path, problem.text);
    else
        note_info(live->os, "applied the settings in %s", result->path);
    note_unused(live, layer, result->path, &stored);
    if (layer == LAYER_BROKER)
        renew_passwords(live, result, &stored);
    overrides_free(&stored);
    resolve_all(live);
}

/* The name of path below parent, or NULL. */
static const char *child_of(const char *parent, const char *path)
{
    size_t len = strlen(parent);
    return strncmp(path, parent, len) == 0 && path[len] == '/' ? path + len + 1 : NULL;
}

static bool is_client_config(const char *path)
{
    return child_of(ZK_USER_CONFIGS, path) || child_of(ZK_CLIENT_CONFIGS, path);
}

static void apply(struct live_config *live, const struct zk_result *result)
{
    const char *topic = child_of(ZK_TOPIC_CONFIGS, result->path);
    const char *broker = child_of(ZK_BROKER_CONFIGS, result->path);
    int32_t id;
    if (topic && topic_name_check(slice_from(topic), NULL))
        apply_topic(live, topic, result);
    else if (broker && strcmp(broker, ZK_DEFAULT_ENTITY) == 0)
        apply_layer(live, LAYER_CLUSTER, result);
    else if (broker && slice_to_i32(slice_from(broker), &id) && id == live->config->broker_id)
        apply_layer(live, LAYER_BROKER, result);
    else if (is_client_config(result->path))
        client_configs_apply(&live->clients, live->os, result);
}

static void pass_release(struct pass *pass)
{
    if (--pass->pending > 0)
        return;
    if (pass->done && (pass->live->scope || pass->for_request))
        pass->done(pass->arg);
    free(pass);
}

static void pass_call(struct pass *pass, enum zk_read_kind kind, const char *path, zk_cb *done)
{
    struct zk_scope *scope = pass->for_request ? pass->live->request_scope : pass->live->scope;
    if (!scope)
        return;
    pass->pending++;
    zk_read(scope, kind, path, false, done, pass);
}

static void synced(void *arg, const struct zk_result *result)
{
    if (result->error == ZK_SESSION_ENDED)
        pass_call(arg, ZK_SYNC, result->path, synced);
    pass_release(arg);
}

static void entity_read(void *arg, const struct zk_result *result)
{
    struct pass *pass = arg;
    if (result->error == ZK_SESSION_ENDED)
        pass_call(pass, ZK_GET, result->path, entity_read);
    else if (result->error != ZK_ABANDONED)
        apply(pass->live, result);
    pass_release(pass);
}

static void pass_read_topic(struct pass *pass, struct slice topic)
{
    struct arena arena = {0};
    pass_call(pass, ZK_GET, zk_topic_config_path(&arena, topic), entity_read);
    arena_free(&arena);
}

static void entities_listed(void *arg, const struct zk_result *result)
{
    struct pass *pass = arg;
    if (result->error == ZK_SESSION_ENDED)
        pass_call(pass, ZK_CHILDREN, result->path, entities_listed);
    else if (result->error && result->error != ZK_NO_NODE && result->error != ZK_ABANDONED)
        note_error(pass->live->os, "cannot list %s: %s", result->path,
                   zk_error_text(result->error));
    for (size_t i = 0; i < result->child_count; i++) {
        struct arena arena = {0};
        const char *path = arena_printf(&arena, "%s/%s", result->path, result->children[i]).data;
        pass_call(pass, ZK_GET, path, entity_read);
        if (strcmp(result->path, ZK_USER_CONFIGS) == 0)
            pass_call(pass, ZK_CHILDREN, arena_printf(&arena, "%s" ZK_CLIENTS_OF_USER, path).data,
                      entities_listed);
        arena_free(&arena);
    }
    pass_release(pass);
}

/* The known ones are read too, as a listing does not show which have gone. */
static void pass_read_clients(struct pass *pass)
{
    MAP_EACH (known, &pass->live->clients.by_path, struct client_config)
        pass_call(pass, ZK_GET, known->path, entity_read);
    pass_call(pass, ZK_CHILDREN, ZK_USER_CONFIGS, entities_listed);
    pass_call(pass, ZK_CHILDREN, ZK_CLIENT_CONFIGS, entities_listed);
}

/* Begins with a sync, as this session's server may trail the one that took the change. */
static struct pass *pass_begin(struct pass plan)
{
    struct pass *pass = xmemdup(&plan, sizeof plan);
    pass_call(pass, ZK_SYNC, ZK_CONFIG_CHANGES, synced);
    return pass;
}

static void all_read(void *arg)
{
    struct live_config *live = arg;
    os_cb *loaded = live->loaded;
    live->loaded = NULL;
    if (loaded)
        loaded(live->loaded_arg);
}

static void foreign_entities_listed(void *arg, const struct zk_result *result)
{
    struct live_config *live = arg;
    if (result->child_count > 0)
        note_warn(live->os, "what is under %s " NO_QUOTAS, result->path);
}

static void read_all(struct live_config *live)
{
    struct arena arena = {0};
    struct pass *pass = pass_begin((struct pass){live, .done = all_read, .arg = live});
    pass_call(pass, ZK_GET, ZK_CLUSTER_CONFIG, entity_read);
    pass_call(pass, ZK_GET, zk_broker_config_path(&arena, live->config->broker_id), entity_read);
    pass_call(pass, ZK_CHILDREN, ZK_TOPIC_CONFIGS, entities_listed);
    pass_read_clients(pass);
    if (live->loaded)
        zk_read(live->scope, ZK_CHILDREN, ZK_IP_CONFIGS, false, foreign_entities_listed, live);
    arena_free(&arena);
}

static void entity_changed(void *arg, const char *path)
{
    struct live_config *live = arg;
    if (!path)
        read_all(live);
    else if (child_of(ZK_TOPIC_CONFIGS, path) || child_of(ZK_BROKER_CONFIGS, path) ||
             is_client_config(path))
        pass_call(pass_begin((struct pass){.live = live}), ZK_GET, path, entity_read);
    else
        note_warn(live->os, "the change of %s " NO_QUOTAS, path);
}

static void close_scope(struct zk_scope **scope)
{
    struct zk_scope *closing = *scope;
    *scope = NULL;
    zk_scope_close(closing);
}

static void on_event(void *arg, enum zk_event event)
{
    struct live_config *live = arg;
    live->disconnected = event != ZK_NEW_SESSION && event != ZK_RECONNECTED;
    if (event == ZK_SILENT || event == ZK_EXPIRED)
        close_scope(&live->request_scope);
    else if (!live->disconnected && !live->request_scope)
        live->request_scope = zk_scope_open(live->zk, (struct zk_observer){0});
}

struct live_config *live_config_start(struct os *os, struct zk_client *zk,
                                      struct broker_config *config, os_cb *loaded, void *arg)
{
    struct live_config *live = NEW(struct live_config);
    *live = (struct live_config){
        .os = os, .zk = zk, .config = config, .loaded = loaded, .loaded_arg = arg};
    list_init(&live->observers);
    live->scope = zk_scope_open(zk, (struct zk_observer){.on_event = on_event, .arg = live});
    live->request_scope = zk_scope_open(zk, (struct zk_observer){0});
    live->changes = config_changes_follow(os, zk, entity_changed, live);
    return live;
}

void live_config_observe(struct live_config *live, struct live_config_observer *observer)
{
    list_append(&live->observers, &observer->link);
}

const struct topic_config *live_config_topic(struct live_config *live, struct slice topic)
{
    const struct live_topic *entry = map_get(&live->topics, topic);
    return entry && entry->resolved ? entry->resolved : &live->config->topic_defaults;
}

void live_config_refresh(struct live_config *live, const struct slice *topics, size_t count,
                         os_cb *done, void *arg)
{
    if (!live->scope)
        return;
    struct pass *pass = pass_begin((struct pass){live, .done = done, .arg = arg});
    for (size_t i = 0; i < count; i++)
        pass_read_topic(pass, topics[i]);
}

void live_config_reread(struct live_config *live, const char *const *paths, size_t count,
                        os_cb *done, void *arg)
{
    struct pass *pass = pass_begin((struct pass){live, .for_request = true, done, arg});
    for (size_t i = 0; i < count; i++)
        pass_call(pass, ZK_GET, paths[i], entity_read);
}

const struct overrides *live_config_own(const struct live_config *live, struct slice topic)
{
    const struct live_topic *entry = map_get(&live->topics, topic);
    return entry ? &entry->own : NULL;
}

struct client_configs *live_config_clients(struct live_config *live)
{
    return &live->clients;
}

void live_config_reread_clients(struct live_config *live, os_cb *done, void *arg)
{
    pass_read_clients(pass_begin((struct pass){live, .for_request = true, done, arg}));
}

struct zk_scope *live_config_scope(const struct live_config *live)
{
    return live->request_scope;
}

bool live_config_connected(const struct live_config *live)
{
    return live->request_scope && !live->disconnected;
}

static void topic_free(struct live_topic *topic)
{
    overrides_free(&topic->own);
    arena_free(&topic->arena);
    free(topic->name);
    free(topic);
}

void live_config_forget(struct live_config *live, struct slice topic)
{
    struct live_topic *entry = map_remove(&live->topics, topic);
    if (!entry)
        return;
    if (entry->resolved)
        announce(live, entry->name);
    topic_free(entry);
}

void live_config_stop(struct live_config *live)
{
    config_changes_free(live->changes);
    live->changes = NULL;
    close_scope(&live->request_scope);
    close_scope(&live->scope);
}

void live_config_free(struct live_config *live)
{
    if (!live)
        return;
    live_config_stop(live);
    MAP_EACH (topic, &live->topics, struct live_topic)
        topic_free(topic);
    map_free(&live->topics);
    client_configs_free(&live->clients);
    free(live);
}
