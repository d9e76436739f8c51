/* The partitions that a fetch reads. An incremental session (KIP-227) keeps them between requests,
 * and watches each, so that a request costs only what has changed. A fetch without one gets a
 * session of its own for as long as it lasts. State thread only. */
#pragma once
#include "api/request.h"
#include "replica/reader.h"
#include "replica/waiter.h"

struct fetch_sessions;

struct fetch_entry {
    struct fetch_session *session;
    struct slice topic;   /* Empty if the session goes by id. */
    struct uuid topic_id; /* Zero if it goes by name. */
    int32_t index;
    struct read_position position;
    int32_t max_bytes;

    struct waiter waiter;
    struct list dirty_link; /* In the session's dirty or resting list, or neither. */
    bool is_resting;
    int64_t sent_high_watermark;
    int64_t sent_start_offset;

    /* What the request under way has found. */
    struct list found_link;
    struct read_view view;
    struct file_range range;
    struct aborted_txn *aborted;
    size_t aborted_count;
    uint32_t generation; /* The log's, when range was read. */
    struct buf converted;

    char key[]; /* The index, then the name or the id. */
};

struct fetch_session {
    struct fetch_sessions *cache;
    int32_t id; /* 0 if it ends with its request. */
    int32_t next_epoch;
    int32_t replica_id;
    char *principal; /* Whose it is, if it has an id. */
    bool by_id;
    struct map entries; /* Only with an id. */
    struct list dirty;  /* The entries that may have news, in the order in which to read them. */
    struct list resting;
    int64_t resting_until_ms;
    struct list recency_link;
    int64_t used_ms;

    /* Of the request under way. */
    struct task *on_news;
    unsigned urgent_events;
};

struct fetch_sessions *fetch_sessions_new(struct os *os, const struct broker_config *config);
/* No session may be in use. Accepts NULL. */
void fetch_sessions_free(struct fetch_sessions *cache);

size_t fetch_sessions_bytes(const struct fetch_sessions *cache);

/* Finds or opens the request's session, and applies the changes that it lists. on_news is deferred
 * for each urgent event until fetch_session_release(). Returns NULL with the error. */
struct fetch_session *fetch_session_acquire(struct fetch_sessions *cache,
                                            const struct request *request, int32_t replica_id,
                                            struct task *on_news, enum kafka_error *error);
void fetch_session_release(struct fetch_session *session);
/* Takes away its id. One that is in use goes when its request ends. */
void fetch_session_evict(struct fetch_session *session);

/* Whether the reply must list every partition, not only those with news. */
static inline bool fetch_is_full(const struct fetch_request *request)
{
    return request->session_epoch == 0 || request->session_epoch == -1;
}

/* The partition, which the entry then watches; or NULL with the error. */
struct partition *fetch_entry_partition(struct fetch_entry *entry, struct replicas *replicas,
                                        enum kafka_error *error);

/* It has no news. A follower outside the ISR must keep showing that it is there, so its entry only
 * rests, and turns dirty again a few times a second. */
void fetch_entry_mark_clean(struct fetch_entry *entry);

/* Lets go of the records that were found for it. */
void fetch_entry_drop_records(struct fetch_entry *entry);
