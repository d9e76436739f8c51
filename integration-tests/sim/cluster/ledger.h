/* The truth about each partition, gathered from all who see any of it. A record counts as
 * committed once it lies below any replica's high watermark, was acknowledged under acks=all, or
 * was read. From then on every witness must agree on what its offset holds. */
#pragma once
#include "integration-tests/sim/world/sim.h"
#include "wire/base/map.h"
#include "wire/record.h"
#include "zk/topic_nodes.h"

struct cluster;

enum {
    MAX_NODES = 5,
    RECORD_KEYS = 7, /* A client's record has its id modulo this as its key. */
};

/* What may rightly happen to a topic's records. */
struct topic_traits {
    const char *name;
    bool internal; /* Written by the brokers themselves. */
    bool compacted;
    bool expiring;
    bool transient; /* It is deleted and made again, so a client cannot tell which it wrote to. */
};

enum marker {
    MARKER_NONE,
    MARKER_ABORT,
    MARKER_COMMIT,
};

struct committed {
    uint64_t record_id; /* 0 until witnessed. */
    int32_t leader_epoch;
    /* Known along with the epoch. */
    enum marker marker;
    bool transactional;
    int64_t producer_id;
    enum marker foretold; /* How a reader was told that its transaction had ended. */
};

struct ledger {
    struct cluster *cluster;
    const char *name; /* Like orders-0. */
    struct topic_traits *topic;
    struct uuid topic_id;
    int32_t index;
    bool deleted;

    /* As in ZooKeeper. */
    struct assignment assignment;
    struct zk_state_node state;
    int64_t state_zxid; /* 0 before there is a state. */
    int32_t last_leader;

    VEC(struct committed) records;  /* By offset. */
    int64_t deletable_below;        /* What DeleteRecords has asked for. */
    int64_t highest_start;          /* On any replica. */
    VEC(int32_t) leaders;           /* By epoch: who took the role, or 0. */
    int64_t held_by[MAX_NODES + 1]; /* Each replica's end offset, when last seen. */
};

struct placement {
    const struct ledger *ledger; /* NULL until the record is committed. */
    int64_t offset;
};

struct books {
    struct map traits;
    VEC(struct ledger *) ledgers;
    VEC(struct placement) placements; /* By record id, less one. */
    VEC(int64_t) producer_ids;
    int clients;
    int32_t controller_id;
    int64_t controller_epoch;
};

/* Declares ledger, for each partition that exists. The body must not run the world. */
#define LEDGERS_EACH(ledger, cluster)                   \
    VEC_EACH (ledger##_slot, &(cluster)->books.ledgers) \
        for (struct ledger *ledger = *ledger##_slot; ledger && !ledger->deleted; ledger = NULL)

/* Made on first use, with nothing allowed. */
struct topic_traits *topic_traits(struct cluster *cluster, struct slice topic);

struct ledger *ledger_new(struct cluster *cluster, struct slice topic, struct uuid topic_id,
                          int32_t index);
/* Of the topic that has the name now. NULL if there is none. */
struct ledger *ledger_find(struct cluster *cluster, struct slice topic, int32_t index);
/* Finds those of deleted topics too. */
struct ledger *ledger_find_by_id(struct cluster *cluster, struct uuid topic_id, int32_t index);

static inline int64_t ledger_end(const struct ledger *ledger)
{
    return (int64_t)ledger->records.count;
}

/* The newest epoch in which a broker has taken the leader's role, or -1. */
static inline int32_t ledger_newest_epoch(const struct ledger *ledger)
{
    return (int32_t)ledger->leaders.count - 1;
}

/* Whether the broker leads in that epoch, and none has begun since. */
bool ledger_has_led_since(const struct ledger *ledger, int32_t broker_id, int32_t epoch);

/* How the transaction of the record at offset has ended, if it has. Other records count as
 * committed. */
enum marker ledger_outcome(const struct ledger *ledger, int64_t offset);

/* Returns the first of count fresh ids. A record's value starts with its id, and a
 * tombstone's headers end with it. */
uint64_t record_ids_take(struct cluster *cluster, int count);
bool record_is_committed(const struct cluster *cluster, uint64_t record_id);

/* leader_epoch is -1 if the witness does not know it. */
void ledger_witness(struct ledger *ledger, const char *witness, int64_t offset,
                    struct committed seen);
/* Goes through the records of one whole batch from *next on and below limit, and moves *next
 * past them. Whatever is skipped must have been compacted away. */
void ledger_witness_batch(struct ledger *ledger, const char *witness, struct slice batch,
                          int64_t *next, int64_t limit);
/* The witness has no record from *next to limit. */
void ledger_witness_gap(struct ledger *ledger, const char *witness, int64_t *next, int64_t limit);

/* A read_committed reader was made to read the record, or to skip it. A leader that has restarted
 * may go by a marker that is not committed yet, so this is checked as soon as one is. */
void ledger_witness_outcome(struct ledger *ledger, int64_t offset, enum marker outcome);

/* Ends the run, unless the faults excuse the loss of records. */
PRINTF_LIKE(2) void ledger_report_loss(const struct ledger *ledger, const char *format, ...);
