/* One controller's time in office: its view of the cluster, and the loop that acts on it.
 * State thread only, and for this folder only.
 *
 * Events only record facts and mark what they touch. The loop takes the marked partitions in
 * slices, asks decide() about each, writes the changes in fenced multis, and has the brokers told
 * once there is nothing more to change. A write that fails in any way is followed by a read. */
#pragma once
#include "cluster/live_config.h"
#include "controller/controller.h"
#include "controller/decide.h"
#include "wire/base/map.h"
#include "zk/broker_node.h"
#include "zk/client.h"

struct metadata;
struct net;

/* Orders the news of one term. A partition that has seen a tick has acted on all up to it. */
typedef uint64_t tick;

struct broker_view {
    int32_t id;
    int64_t epoch;
    struct channel *channel; /* NULL while it is not registered. */
    struct zk_broker_node node;
    struct arena node_memory;
    bool answered; /* Since it registered. */
    bool is_jvm;   /* When it was last registered. */
    int64_t stopping_epoch;

    tick departed;
    tick orders_lost; /* It must be told all its roles again. */

    /* Its latest unclean start, until every partition has seen it. */
    tick doubted;
    int64_t declaration_zxid;
    int32_t declaration_version;
    bool declaration_open;
};

struct published_end {
    struct log_end end;
    int64_t broker_epoch;
    int32_t leader_epoch;
};

/* Every list of ids in a view comes from term_keep(). */
struct partition_view {
    struct topic_view *topic;
    int32_t index;
    uint64_t key; /* Unique in the term. */

    struct assignment assignment; /* In force. */
    struct assignment wanted;     /* For the topic's znode; has no replicas once it is there. */
    tick reassigned;
    struct ids failed; /* Their broker cannot store them. */
    struct ids doomed; /* Yet to delete their replica. */

    bool has_node;
    bool has_state;
    bool has_eligible_node;
    bool unreadable;
    struct leadership leadership;
    int32_t controller_epoch;
    int32_t partition_epoch;

    bool want_preferred;
    bool want_unclean;
    struct list proposals;
    VEC(struct published_end) log_ends;
    int64_t log_ends_deadline_ms; /* 0 unless it waits for some. */

    struct list link; /* In the term's marked or parked partitions. */
    bool parked;
    bool postponed;
    bool busy; /* Being read or written. */
    bool born; /* Has been fit to appear in Metadata. */
    uint8_t refusals;
    tick seen;
    tick told;
    tick created; /* 0 unless this term gave it its first state. */
    int32_t told_leader_epoch;
    int32_t announced_epoch;
    bool announcement_due;
};

struct topic_view {
    struct term *term;
    struct slice name;
    struct uuid id; /* Zero until the znode has been understood. */
    VEC(struct partition_view *) partitions;
    size_t unborn;                 /* While there are any, brokers hear nothing of the topic. */
    VEC(struct assignment) growth; /* Partitions for the znode to gain. */
    int32_t version;

    struct list link; /* In the term's marked or parked topics. */
    struct list deleting_link;
    size_t busy_partitions;
    bool busy;
    bool watched;
    bool stale;
    bool gone;
    bool edited;
    bool delete_wanted;
    bool deleting;
    uint8_t refusals;
    /* What the last read found beside the znode. */
    bool has_partitions_node;
    bool has_settings;
    bool has_marker;
    VEC(int32_t) partition_nodes;
};

struct term_options {
    struct net *net;
    struct zk_client *zk;
    const struct broker_config *config;
    struct live_config *live_config;
    const struct metadata *metadata; /* What its own broker has been told. */
    struct controller_counts *counts;
    int32_t epoch;
    int32_t fence_version;   /* Of /controller_epoch. */
    int64_t ours_since_zxid; /* What was written under /odradek before this is void. */
    /* The term cannot go on. Runs from the loop, and must call term_end(). */
    void (*on_failed)(void *arg, const char *reason);
    void *arg;
};

struct term {
    struct term_options options;
    struct os *os;
    const struct broker_config *config;
    struct zk_scope *scope;
    int64_t began_ms;
    bool listed; /* The last of the first listings is in. */
    bool active; /* Everything is loaded. */
    char *failure;
    tick now;

    VEC(struct broker_view *) brokers; /* By rising id; the departed stay. */
    struct broker_scan *scan;
    struct recall *recall;
    struct map topics;
    struct map topics_by_id;
    bool listing_topics;
    size_t watch_bytes;
    bool watches_ran_out;
    struct map topics_being_made; /* Names, to struct topic_being_made. */
    uint64_t partitions_made;
    struct map kept_ids;
    struct map eligible_nodes; /* The names found while loading. */
    struct map log_end_nodes;  /* The names already read. */

    struct task loop;
    struct list marked_partitions;
    struct list marked_topics;
    struct list parked_partitions;
    struct list parked_topics;
    struct list deleting_topics;
    size_t busy_count; /* Of topics and partitions. */
    size_t batches_in_flight;
    struct timer unpark;
    struct timer log_ends_wait;
    struct timer rebalance;
    struct timer failed_retry;
    int64_t failed_retry_ms;

    struct list pending_calls;
    struct admin_nodes *admin_nodes;
    struct producer_blocks *producer_blocks;
    struct live_config_observer settings_observer;
};

enum {
    /* A znode that is refused this often in a row is left alone for a while. */
    REFUSALS_BEFORE_PARKING = 3,
    PARKED_MS = 2000,
};

struct term *term_begin(const struct term_options *options);
/* Answers every call that waits. */
void term_end(struct term *term);

/* Has the loop run at the end of this turn. */
void term_wake(struct term *term);

/* A copy that lasts for the term. Equal lists share one. */
struct ids term_keep(struct term *term, struct ids list);
struct assignment term_keep_assignment(struct term *term, struct assignment assignment);

/* A multi that takes effect only while this term lasts. Its result has the fence as op 0. */
void term_write(struct term *term, const struct zk_op *ops, size_t count, zk_cb *done, void *arg);
/* Whether the result of a term_write() means that the term is over, so that done must do no more.
 */
bool term_fenced(struct term *term, const struct zk_result *result);
/* Whether a listing that the term cannot do without has worked. */
bool term_listed(struct term *term, const struct zk_result *result);
void term_note_bad_node(struct term *term, const char *path, const char *problem,
                        const char *consequence);
