/* The records of __consumer_offsets, in Kafka's formats. Writes the versions that 3.9 writes, and
 * reads every one that it reads. */
#pragma once
#include "group/roster.h"
#include "wire/batch_builder.h"

/* A NULL value or roster makes a tombstone. */
void group_records_add_offset(struct batch_builder *batch, int64_t wall_ms,
                              const struct offset_commit_key *key,
                              const struct offset_commit_value *value);
void group_records_add_roster(struct batch_builder *batch, int64_t wall_ms, struct slice group_id,
                              const struct roster *roster);

enum group_record_kind {
    GROUP_RECORD_OFFSET,
    GROUP_RECORD_ROSTER,
    GROUP_RECORD_FOREIGN, /* Of a kind that Kafka 3.9 skips too. */
    GROUP_RECORD_UNREADABLE,
};

/* Points into the record and the arena. A value is NULL in a tombstone. */
struct group_record {
    enum group_record_kind kind;
    struct offset_commit_key key; /* Of a roster, only the group. */
    const struct offset_commit_value *offset;
    const struct group_metadata_value *roster;
};

struct group_record group_record_read(struct slice key, struct slice value, struct arena *arena);

/* Fills a new roster. It is stable, or empty if there are no members. */
void roster_restore(struct roster *roster, const struct group_metadata_value *stored);
