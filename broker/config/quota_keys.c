#include "config/quota_keys.h"

#include <inttypes.h>
#include <math.h>

#include "config/setting.h"

#define LIKE_WHOLE 1e-6

const char *quota_key(enum quota_kind kind)
{
    static const char *const keys[QUOTA_KINDS] = {
        [QUOTA_PRODUCE] = "producer_byte_rate",
        [QUOTA_FETCH] = "consumer_byte_rate",
        [QUOTA_REQUEST_TIME] = "request_percentage",
    };
    return keys[kind];
}

enum quota_kind quota_kind_of(struct slice key)
{
    enum quota_kind kind = 0;
    while (kind < QUOTA_KINDS && !slice_is(key, quota_key(kind)))
        kind++;
    return kind;
}

double quota_limit(const struct overrides *settings, enum quota_kind kind)
{
    const char *text = overrides_get(settings, quota_key(kind));
    double limit;
    return text && setting_parse_double(slice_from(text), &limit) && limit > 0 ? limit : 0;
}

/* NULL unless it is a whole number. As in Java, one that is too large comes to the largest. */
static const char *format_bytes(double value, struct arena *arena)
{
    double whole = round(value);
    if (whole < 1 || whole > (double)INT64_MAX || fabs(whole - value) > LIKE_WHOLE)
        return NULL;
    return arena_printf(arena, "%" PRId64, whole < (double)INT64_MAX ? (int64_t)whole : INT64_MAX)
        .data;
}

bool quota_set(struct overrides *settings, struct slice key, double value, struct problem *problem)
{
    enum quota_kind kind = quota_kind_of(key);
    if (kind == QUOTA_KINDS)
        return problem_set(problem,
                           "This broker enforces no quota named %.*s. It has %s, %s and %s.",
                           SLICE_ARGS(key), quota_key(QUOTA_PRODUCE), quota_key(QUOTA_FETCH),
                           quota_key(QUOTA_REQUEST_TIME));
    if (!isfinite(value) || value <= 0)
        return problem_set(problem, "%s must be above 0. To lift the quota, remove it.",
                           quota_key(kind));
    struct arena arena = {0};
    const char *text = kind == QUOTA_REQUEST_TIME ? setting_format_double(value, &arena)
                                                  : format_bytes(value, &arena);
    if (text)
        overrides_set(settings, key, slice_from(text));
    arena_free(&arena);
    return text ||
           problem_set(problem, "%s must be a whole number of bytes per second, below 2^63.",
                       quota_key(kind));
}

void quotas_review(const char *path, const struct overrides *settings, struct findings *findings)
{
    for (enum quota_kind kind = 0; kind < QUOTA_KINDS; kind++)
        if (overrides_get(settings, quota_key(kind)) && quota_limit(settings, kind) == 0)
            findings_warn(findings,
                          "%s: %s is ignored, as it is not a number above 0. Correct or remove it "
                          "with kafka-configs.sh.",
                          path, quota_key(kind));
    if (overrides_get(settings, QUOTA_KEY_OF_MUTATIONS))
        findings_warn(findings,
                      "%s: " QUOTA_KEY_OF_MUTATIONS
                      " is ignored, as this broker does not limit how "
                      "fast partitions are made or deleted. Remove it with kafka-configs.sh.",
                      path);
}
