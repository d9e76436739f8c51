/* The quotas of users and client ids, and what has been used of them. State thread only. */
#pragma once
#include "auth/meter.h"
#include "cluster/client_configs.h"
#include "config/quota_keys.h"
#include "wire/base/buf.h"

struct broker_config;

/* The quotas that one entity has been given. */
struct quota_entity {
    struct client_entity names;
    double limits[QUOTA_KINDS]; /* 0 for none. */
    int64_t throttled_ms[QUOTA_KINDS];
    struct buf key; /* Also holds the names. */
};

struct quotas {
    struct os *os;
    const struct broker_config *config;
    struct client_configs *source;
    struct map entities;
    size_t limit_counts[QUOTA_KINDS];
    struct buf scratch_key;

    struct map accounts;
    struct list accounts_by_recency;
    uint64_t account_seed;
};

/* The quota that binds a client, and the meter that it shares with others under that quota. Void
 * after the next quota_find(), and once the loop runs again. */
struct quota {
    struct meter_rule rule; /* For request time, in microseconds. */
    struct meter *meter;
    int64_t *throttled_ms; /* For the metric. */
};

/* Follows source, which must outlast it. */
struct quotas *quotas_new(struct os *os, const struct broker_config *config,
                          struct client_configs *source);
/* Accepts NULL. */
void quotas_free(struct quotas *quotas);

static inline bool quotas_exist(const struct quotas *quotas)
{
    return quotas->entities.count > 0;
}

/* False if the client has no quota of that kind. */
bool quota_find(struct quotas *quotas, enum quota_kind kind, struct slice user,
                struct slice client_id, struct quota *quota);
