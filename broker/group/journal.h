/* Writing a group's records to its shard.
 *
 * An offset changes in memory when its record is committed, in the log's order. That holds even
 * for a write whose client was told of a timeout, so memory never differs from what a load of the
 * log would give. A roster runs ahead of its records. */
#pragma once
#include "group/shard.h"

struct write;

/* Runs once, never inside write_submit(). The group outlasts it. After an error the records may
 * still turn out to be committed. */
typedef void write_cb(void *arg, enum kafka_error error);

/* Collects records for one batch. Submit it in the same step. */
struct write *write_begin(struct group *group);

/* Its offsets will wait for this producer's marker. Call before adding any. */
void write_in_transaction(struct write *write, int64_t producer_id, int16_t producer_epoch);

/* value is copied; NULL deletes. */
void write_offset(struct write *write, struct slice topic, int32_t partition,
                  const struct offset_commit_value *value);
void write_roster(struct write *write);

/* Takes the write, which must hold a record. On an error nothing changed, and done will not run.
 * Errors are in a client's terms, but for KAFKA_MESSAGE_TOO_LARGE. done may be NULL. */
enum kafka_error write_submit(struct write *write, write_cb *done, void *arg);

/* What to delete of one group. */
struct deletion {
    VEC(struct offset_slot *) slots;
    bool roster; /* It must be empty, and is blank afterwards. */
};

/* As write_submit(), in as many batches as it takes, some of which an error may leave written.
 * The deletion must not be empty, and is used up. */
enum kafka_error journal_delete(struct group *group, struct deletion *deletion, write_cb *done,
                                void *arg);

/* Takes note of a transaction's marker, which another part has just appended. */
void journal_add_marker(struct shard *shard, int64_t producer_id, bool commits, int64_t end_offset);

/* Applies what nobody waits for, once it is committed: markers, and failed writes. May free groups.
 */
void journal_catch_up(struct shard *shard);

/* The shard is lost: fails every write in flight. */
void journal_abandon(struct shard *shard);
