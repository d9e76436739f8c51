/* What a leader checks, and changes, before it appends a producer's records. Any thread. */
#pragma once
#include "wire/base/arena.h"
#include "wire/batch.h"
#include "wire/errors.h"

/* What the batches of one request may use up between them. */
struct admit_allowance {
    size_t expansion_bytes; /* To decompress, which bounds the time. */
    size_t kept_bytes;      /* Of rebuilt batches and of messages. */
    size_t held_bytes;      /* Decompressed at one moment. It is not used up. */
};

struct admit_allowance admit_allowance_for(size_t records_bytes, size_t held_bytes);

struct admit_rules {
    int16_t produce_version;
    int32_t max_message_bytes;
    bool keep_codec; /* compression.type=producer; otherwise codec applies. */
    enum codec codec;
    int codec_level;
    bool log_append_time;
    int64_t now_ms;
    int64_t timestamp_before_max_ms;
    int64_t timestamp_after_max_ms;
    bool keys_required;                /* The topic is compacted. */
    struct admit_allowance *allowance; /* NULL if only the batch's own limits apply. */
};

struct record_fault {
    int32_t index;
    struct slice message;
};

struct admission {
    enum kafka_error error;
    struct slice message; /* Says what to change. */
    bool expands_too_far;
    struct record_fault *faults;
    int32_t faults_count;
    /* On success, one batch of format 2, lacking only base offset and leader epoch. Its owner is
     * NULL if it is the input, patched in place; otherwise the caller holds the one reference. */
    struct batch batch;
};

enum {
    ADMIT_SLOW_EFFORT = 2 * 1024 * 1024 /* About a quarter of a millisecond. */
};

/* How long admit_records() could take. A request whose efforts add up to ADMIT_SLOW_EFFORT belongs
 * on a worker. */
size_t admit_effort(struct slice records, const struct admit_rules *rules);

/* Whether it will decompress or rebuild them, which takes memory. */
bool admit_expands(struct slice records, const struct admit_rules *rules);

/* Messages come from arena. */
struct admission admit_records(char *records, size_t len, const struct admit_rules *rules,
                               struct arena *arena);
