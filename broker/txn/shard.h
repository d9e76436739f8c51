/* The coordinator's state. A shard is one partition of __transaction_state that this broker leads,
 * with the transactional ids that hash to it.
 *
 * A state changes in memory when its record is committed, however long that takes and whatever its
 * client was told meanwhile. So memory never differs from what a load of the log would give. */
#pragma once
#include "config/config.h"
#include "os/allotment.h"
#include "replica/replicas.h"
#include "replica/waiter.h"
#include "txn/txns.h"
#include "wire/base/map.h"

struct txn {
    struct txn_shard *shard;
    struct txn_state state;
    struct list link; /* In the shard's list for its phase. */
    struct list waiting_calls;
    struct marking *marking; /* While its markers are being written. */

    /* Of the change being stored, if there is one. A next that is unused removes the id. */
    struct list change_link;
    struct txn_state next;
    int64_t change_end_offset;
    struct txn_call *changer;

    struct slice id;
    char id_bytes[];
};

struct txn_shard {
    struct txns *owner;
    int32_t index;
    struct partition *partition;
    int32_t coordinator_epoch;
    struct loader *loader; /* NULL once the shard is served. */
    struct waiter waiter;

    struct map by_id;
    struct list idle; /* Least recently changed first. */
    struct list ongoing;
    struct list prepared;
    struct list changes; /* In the log's order. */
};

struct txns {
    struct os *os;
    const struct broker_config *config;
    const struct metadata *metadata;
    struct role_observer roles;
    struct map shards; /* By index. */
    struct list loads;
    struct markers *markers;
    struct allotment allotment;

    struct timer abort_overdue;
    struct timer expire_idle;
    struct timer complete_again;
};

/* The shard that can serve the id now; otherwise NULL, and what to tell the client. */
struct txn_shard *txn_shard_for(struct txns *txns, struct slice id, enum kafka_error *error);

/* Clients take a refusal as final, so a coordinator that may have been replaced gives none. */
enum kafka_error txn_shard_refusal(const struct txn_shard *shard, enum kafka_error error);

/* Adds an unused one if need be. */
struct txn *txn_reserve(struct txn_shard *shard, struct slice id);
/* Takes over state's partitions. */
void txn_set_state(struct txn *txn, struct txn_state state);
/* Frees it if it is unused and nothing is under way. */
void txn_release(struct txn *txn);

static inline bool txn_is_changing(const struct txn *txn)
{
    return list_linked(&txn->change_link);
}

/* txn/capacity.c */

void txns_init_capacity(struct txns *txns);
/* A refusal is counted and noted. */
bool txn_has_room_for(const struct txn *txn, const struct txn_state *next);

/* txn/changes.c */

/* Appends next, and takes over its partitions. Errors are in a client's terms. */
enum kafka_error txn_change(struct txn *txn, struct txn_state next);
/* Does what its state calls for. May free it. */
void txn_resume(struct txn *txn);
/* The shard's waiter. */
void txn_shard_on_commit(struct waiter *waiter, unsigned events);
void txn_call_end(struct txn_call *call, enum kafka_error error);

/* txn/sweeps.c */

void txns_init_sweeps(struct txns *txns);
/* Starts the timer that looks after a txn in this state. */
void txns_schedule_sweep(struct txns *txns, const struct txn *txn);
/* For a prepared txn whose completion could not be appended. */
void txns_complete_later(struct txns *txns);
