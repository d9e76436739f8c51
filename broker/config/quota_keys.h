/* The quotas that a user or a client id can have, as ZooKeeper and the admin requests name them. */
#pragma once
#include "config/findings.h"
#include "config/overrides.h"

enum quota_kind {
    QUOTA_PRODUCE, /* Bytes per second. */
    QUOTA_FETCH,
    QUOTA_REQUEST_TIME, /* Percent of one thread. */
    QUOTA_KINDS,
};

/* Kafka has this one too. It can be seen and removed, but is not enforced and cannot be set. */
#define QUOTA_KEY_OF_MUTATIONS "controller_mutation_rate"

const char *quota_key(enum quota_kind kind);

/* QUOTA_KINDS if no such quota is enforced. */
enum quota_kind quota_kind_of(struct slice key);

static inline bool quota_key_is_kafkas(struct slice key)
{
    return quota_kind_of(key) != QUOTA_KINDS || slice_is(key, QUOTA_KEY_OF_MUTATIONS);
}

/* The limit among an entity's settings. 0 if it has none, or none that is above 0. */
double quota_limit(const struct overrides *settings, enum quota_kind kind);

/* Sets a quota, in the text that Kafka would store. */
bool quota_set(struct overrides *settings, struct slice key, double value, struct problem *problem);

/* Warns of each quota among the settings that will not be enforced. */
void quotas_review(const char *path, const struct overrides *settings, struct findings *findings);
