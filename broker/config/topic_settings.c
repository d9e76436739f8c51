#include "config/topic_settings.h"

#include <inttypes.h>

#include "config/state.h"
#include "config/table.h"

enum kafka_error topic_settings_add(struct overrides *own, struct slice name, struct slice value,
                                    struct problem *problem)
{
    if (!value.data) {
        problem_set(problem, "The topic setting '%.*s' needs a value, not null.", SLICE_ARGS(name));
        return KAFKA_INVALID_CONFIG;
    }
    if (!setting_accept(SCOPE_TOPIC, name, value, problem))
        return KAFKA_INVALID_CONFIG;
    overrides_set(own, name, value);
    return KAFKA_NONE;
}

static void restore(const struct broker_config *config, const char *name,
                    struct topic_config *resolved)
{
    const struct setting *setting = setting_find(SCOPE_TOPIC, slice_from(name));
    setting_store(setting, config_text(config->state, setting), resolved, NULL);
}

bool topic_settings_resolve(const struct broker_config *config, const struct overrides *own,
                            struct arena *arena, struct topic_config *resolved,
                            struct problem *problem)
{
    *resolved = config->topic_defaults;
    /* Unfolds the timestamp limits, so that the topic's general one can replace the broker's. */
    restore(config, "message.timestamp.before.max.ms", resolved);
    restore(config, "message.timestamp.after.max.ms", resolved);
    bool valid = true;
    VEC_EACH (entry, &own->entries) {
        struct problem later;
        const struct setting *setting =
            setting_accept(SCOPE_TOPIC, slice_from(entry->name), slice_from(entry->value),
                           valid ? problem : &later);
        if (setting)
            setting_store(setting, entry->value, resolved, arena);
        else
            valid = false;
    }
    topic_config_fold_timestamp_limits(resolved);
    return valid;
}

bool topic_settings_check_format(const struct broker_config *config, const struct overrides *own,
                                 struct problem *problem)
{
    const char *name = "message.format.version";
    return protocol_allows_format(config->protocol, overrides_get(own, name)) ||
           problem_set(problem, "%s " OLD_FORMAT_REFUSAL ".", name);
}

enum kafka_error topic_settings_check(const struct broker_config *config,
                                      const struct overrides *own, struct problem *problem)
{
    struct arena arena = {0};
    struct topic_config resolved;
    bool valid = topic_settings_resolve(config, own, &arena, &resolved, problem) &&
                 topic_settings_check_format(config, own, problem);
    arena_free(&arena);
    bool lag_is_own =
        overrides_get(own, "min.compaction.lag.ms") || overrides_get(own, "max.compaction.lag.ms");
    if (valid && lag_is_own && resolved.min_compaction_lag_ms > resolved.max_compaction_lag_ms)
        valid = problem_set(problem,
                            "min.compaction.lag.ms (%" PRId64 ") must be at most "
                            "max.compaction.lag.ms (%" PRId64 ").",
                            resolved.min_compaction_lag_ms, resolved.max_compaction_lag_ms);
    return valid ? KAFKA_NONE : KAFKA_INVALID_CONFIG;
}
