/* The coordinator's state. A shard is one partition of __consumer_offsets that this broker leads,
 * with the groups that hash to it. */
#pragma once
#include "config/config.h"
#include "group/groups.h"
#include "group/offsets.h"
#include "group/roster.h"
#include "os/allotment.h"
#include "replica/replicas.h"

/* Long work goes on in slices of about 1 ms: this many records, offsets or groups. */
enum {
    ITEMS_PER_SLICE = 2000
};

/* It exists while anything is known of it, so find it anew in each turn. */
struct group {
    struct shard *shard;
    struct roster roster;
    struct offsets offsets;
    bool roster_is_stored; /* The log holds a roster, and no tombstone after it. */
    uint32_t writes_in_flight;
    struct timer timer; /* For the roster's wake_ms. */
    struct list link;
    struct slice id;
    char id_bytes[];
};

struct shard {
    struct groups *owner;
    int32_t index;
    struct partition *partition;
    struct log *log;
    struct loader *load; /* NULL once the shard is served. */

    struct map groups_by_id;
    struct list groups;
    struct list writes; /* In the log's order. */
    struct map stages;  /* Of open transactions, by producer id. */

    struct list sweep_link;
    uint32_t groups_to_sweep; /* From the front of the list. */
    bool sweep_failed;
    struct map deleted_topics; /* Whose offsets the sweep has yet to remove. */
};

struct groups {
    struct os *os;
    const struct broker_config *config;
    const struct metadata *metadata;
    struct live_config *live_config;
    struct zk_scope *zk;
    struct role_observer roles;
    struct allotment allotment;

    struct map shards; /* By index. */
    struct list loads; /* Ready to read. They take turns, so that one buffer serves all. */
    struct sweeper *sweeper;
    struct list discarded; /* Groups of lost shards, freed a slice at a time. */
    struct task free_discarded;
};

/* The shard that can serve the group now; otherwise NULL, and what to tell the client. */
struct shard *shard_for(struct groups *groups, struct slice group_id, enum kafka_error *error);

/* NULL if there is none. */
struct group *group_find(const struct shard *shard, struct slice id);
/* Adds an empty one if need be. */
struct group *group_reserve(struct shard *shard, struct slice id);
/* Whether its stored roster should go too, when that many of its offsets do. */
bool group_is_left_with_nothing(const struct group *group, size_t offsets_going);
/* Frees the group if nothing is known of it, and nothing is being written. */
void group_release(struct group *group);
/* Of a group that is in no shard's map any more. */
void group_free(struct group *group);
