#include "config/config.h"

#include <inttypes.h>

#include "config/state.h"
#include "config/table.h"
#include "os/note.h"

const char *config_text(const struct config_state *state, const struct setting *setting)
{
    for (size_t layer = 0; setting->name && layer < CONFIG_LAYERS; layer++) {
        const char *text = overrides_get(&state->layers[layer], setting->name);
        if (text)
            return text;
    }
    return setting->default_text;
}

const char *config_text_of(const struct config_state *state, const char *name)
{
    const struct setting *setting = setting_find(SCOPE_BROKER, slice_from(name));
    INVARIANT(setting);
    return config_text(state, setting);
}

const char *config_resolved_text(const struct config_state *state, const struct setting *setting,
                                 struct arena *arena)
{
    while (!config_text(state, setting) && setting->fallback)
        setting = setting_fallback(setting);
    const char *text = config_text(state, setting);
    if (!setting->unit_ms)
        return text;
    int64_t count = setting_integer(setting, text);
    return count < 0 ? "-1" : arena_printf(arena, "%" PRId64, count * setting->unit_ms).data;
}

static void fill(struct broker_config *config, bool static_too)
{
    struct arena scratch = {0};
    struct setting_cursor cursor = {0};
    for (const struct setting *setting; (setting = setting_next(&cursor));) {
        if (setting->field == FIELD_NONE || !(static_too || setting->dynamic))
            continue;
        void *owner = setting->topic_name ? (void *)&config->topic_defaults : config;
        setting_store(setting, config_resolved_text(config->state, setting, &scratch), owner,
                      &config->state->arena);
    }
    arena_free(&scratch);
    topic_config_fold_timestamp_limits(&config->topic_defaults);
}

void config_refill(struct broker_config *config)
{
    fill(config, false);
    if (config->state->unreadable[LAYER_BROKER] || config->state->unreadable[LAYER_CLUSTER])
        topic_config_play_safe(&config->topic_defaults);
}

bool config_blame(const struct config_state *state, const char *name, struct problem *problem,
                  const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = xvprintf(format, args);
    va_end(args);
    const char *origin = state ? overrides_get(&state->origins, name) : NULL;
    problem_set(problem, "%s%s%s %s.", origin ? origin : "", origin ? ": " : "", name, text);
    free(text);
    return false;
}

static bool is_set(const struct config_state *state, const char *name)
{
    return state && overrides_get(&state->layers[LAYER_STATIC], name);
}

/* Blames the one that was set, since the other may be a default that nobody has seen. */
static bool check_order(const struct config_state *state, const char *low_name, int64_t low,
                        const char *high_name, int64_t high, struct problem *problem)
{
    if (low <= high)
        return true;
    if (is_set(state, high_name) && !is_set(state, low_name))
        return config_blame(state, high_name, problem, "must be at least %s, which is %" PRId64,
                            low_name, low);
    return config_blame(state, low_name, problem, "must be at most %s, which is %" PRId64,
                        high_name, high);
}

bool topic_defaults_check(const struct topic_config *defaults, const struct config_state *state,
                          struct problem *problem)
{
    if (defaults->retention_ms == 0) {
        const struct setting *setting = setting_find(SCOPE_TOPIC, SLICE("retention.ms"));
        while (state && !is_set(state, setting->name) && setting->fallback)
            setting = setting_fallback(setting);
        return config_blame(state, setting->name, problem, "must be above 0, or -1 for no limit");
    }
    return check_order(state, "log.cleaner.min.compaction.lag.ms", defaults->min_compaction_lag_ms,
                       "log.cleaner.max.compaction.lag.ms", defaults->max_compaction_lag_ms,
                       problem);
}

static bool check_timeouts(const struct broker_config *config, struct problem *problem)
{
    const struct config_state *state = config->state;
    return check_order(state, "replica.fetch.wait.max.ms", config->replica_fetch_wait_max_ms,
                       "replica.lag.time.max.ms", config->replica_lag_time_max_ms, problem) &&
           check_order(state, "replica.fetch.wait.max.ms", config->replica_fetch_wait_max_ms,
                       "replica.socket.timeout.ms", config->replica_socket_timeout_ms, problem) &&
           check_order(state, "group.min.session.timeout.ms", config->group_min_session_timeout_ms,
                       "group.max.session.timeout.ms", config->group_max_session_timeout_ms,
                       problem);
}

/* Gives the value of a setting to its other name, unless that has its own. */
static void share_value(struct config_state *state, const char *from, const char *to)
{
    if (!is_set(state, from) || is_set(state, to))
        return;
    overrides_set(&state->layers[LAYER_STATIC], slice_from(to),
                  slice_from(config_text_of(state, from)));
    overrides_set(&state->origins, slice_from(to),
                  slice_from(overrides_get(&state->origins, from)));
}

static bool check_broker_id(const struct broker_config *config, struct problem *problem)
{
    const struct config_state *state = config->state;
    int32_t node_id;
    if (slice_to_i32(slice_from(config_text_of(state, "node.id")), &node_id) &&
        node_id != config->broker_id)
        return config_blame(state, "node.id", problem, "must equal broker.id, which is %d",
                            config->broker_id);
    if (!config->broker_id_generation_enable)
        return config->broker_id >= 0 ||
               config_blame(state, "broker.id.generation.enable", problem,
                            "is false, so broker.id must be set to 0 or more");
    return check_order(state, "broker.id", config->broker_id, "reserved.broker.max.id",
                       config->reserved_broker_max_id, problem);
}

static bool check_message_format(const struct broker_config *config, struct problem *problem)
{
    const char *name = "log.message.format.version";
    return protocol_allows_format(config->protocol, config_text_of(config->state, name)) ||
           config_blame(config->state, name, problem, OLD_FORMAT_REFUSAL);
}

static bool read_log_dirs(struct broker_config *config, struct problem *problem)
{
    struct config_state *state = config->state;
    const char *name = is_set(state, "log.dirs") ? "log.dirs" : "log.dir";
    struct slice rest = list_text_items(slice_from(config_text_of(state, name)));
    for (struct slice path; list_text_next(&rest, &path);) {
        while (path.len > 1 && path.data[path.len - 1] == '/')
            path.len--;
        VEC_EACH (earlier, &config->log_dirs) {
            if (slice_is(path, *earlier))
                return config_blame(state, name, problem, "lists %s twice", *earlier);
        }
        if (path.len > 0)
            VEC_PUSH(&config->log_dirs, arena_copy(&state->arena, path).data);
    }
    return config->log_dirs.count > 0 ||
           config_blame(state, name, problem, "must name at least one directory");
}

/* The rules between settings. Each may count on those before it. */
static bool check_whole(struct broker_config *config, struct problem *problem)
{
    return check_broker_id(config, problem) && check_timeouts(config, problem) &&
           check_message_format(config, problem) &&
           topic_defaults_check(&config->topic_defaults, config->state, problem) &&
           config_read_listeners(config, problem) && config_read_metrics_listener(config, problem);
}

/* A setting that was sound by itself, and that config_blame() names in the problem, now blocks. */
static void block_blamed(const struct config_state *state, const struct problem *problem,
                         struct findings *findings)
{
    struct arena scratch = {0};
    const char *blamed = NULL;
    for (size_t i = 0; !blamed && i < findings->list.count; i++) {
        const struct finding *finding = &findings->list.items[i];
        if (finding->kind < FINDING_WARNING &&
            slice_starts_with(slice_from(problem->text),
                              arena_printf(&scratch, "%s: %s ",
                                           overrides_get(&state->origins, finding->setting),
                                           finding->setting))) {
            blamed = finding->setting;
            VEC_REMOVE(&findings->list, i, 1);
        }
    }
    arena_free(&scratch);
    findings_add(findings, FINDING_BLOCKING, blamed, "%s", problem->text);
}

struct broker_config *config_review(const struct config_input *input, struct findings *findings)
{
    struct broker_config *config = NEW(struct broker_config);
    struct config_state *state = config->state = NEW(struct config_state);
    config_gather(state, input, findings);
    share_value(state, "node.id", "broker.id");
    share_value(state, "broker.id", "node.id");
    fill(config, true);
    config->protocol =
        protocol_find(slice_from(config_text_of(state, "inter.broker.protocol.version")));

    struct problem problem;
    if (!read_log_dirs(config, &problem))
        block_blamed(state, &problem, findings);
    if (is_set(state, "zookeeper.connect") && !config_read_zookeeper(config, &problem)) {
        config->zookeeper_servers = NULL;
        block_blamed(state, &problem, findings);
    }
    if (!check_whole(config, &problem) || !config_load_logins(config, input, &problem))
        block_blamed(state, &problem, findings);
    if (!config_read_zookeeper_login(config, &problem))
        block_blamed(state, &problem, findings);
    if (!config->uses_acls && config->super_users)
        VEC_PUSH(&state->remarks,
                 (struct remark){NOTE_WARN, "super.users is set, but ACLs are off and everyone may "
                                            "do everything. Set authorizer.class.name."});
    VEC_EACH (remark, &state->remarks) {
        if (remark->level == NOTE_WARN)
            findings_warn(findings, "%s", remark->text);
    }
    return config;
}

struct broker_config *config_load(const struct config_input *input, struct problem *problem)
{
    struct findings findings = {0};
    struct broker_config *config = config_review(input, &findings);
    bool allowed = findings_allow_start(&findings, problem);
    findings_free(&findings);
    if (allowed)
        return config;
    config_free(config);
    return NULL;
}

void config_note_remarks(const struct broker_config *config, struct os *os)
{
    VEC_EACH (remark, &config->state->remarks)
        NOTE_AT(os, remark->level, "%s", remark->text);
}

void config_free(struct broker_config *config)
{
    if (!config)
        return;
    struct config_state *state = config->state;
    for (size_t layer = 0; layer < CONFIG_LAYERS; layer++)
        overrides_free(&state->layers[layer]);
    overrides_free(&state->origins);
    VEC_FREE(&state->remarks);
    logins_free(state->logins);
    arena_free(&state->arena);
    free(state);
    VEC_FREE(&config->listeners);
    VEC_FREE(&config->log_dirs);
    free(config);
}
