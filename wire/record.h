/* Reads the records of one batch, of any format and codec. Any thread.
 *
 *     struct record_reader reader;
 *     struct record record;
 *     record_reader_open(&reader, batch, RECORDS_MAX_BYTES);
 *     while (record_reader_next(&reader, &record))
 *         ...
 *     if (record_reader_close(&reader) != RECORDS_OK)
 *         ...
 *
 * An uncompressed batch is read in place, without allocation. A compressed one of format 2 is
 * streamed, and takes memory for its largest record. */
#pragma once
#include "wire/base/buf.h"
#include "wire/batch.h"

/* The slices last until the reader's next call. */
struct record {
    int64_t offset;
    int64_t timestamp; /* As a consumer sees it: the batch's, under LogAppendTime. */
    struct slice key;
    struct slice value;
    int32_t header_count;
    struct slice headers; /* Still encoded. */
};

enum records_status {
    RECORDS_OK,
    RECORDS_MALFORMED,
    RECORDS_BAD_CRC,     /* Of a message inside a wrapper of format 0 or 1. */
    RECORDS_UNDECODABLE, /* The codec is unknown, or refuses the data. */
    RECORDS_TOO_LARGE,
};

enum {
    RECORDS_MAX_BYTES = INT32_MAX - BATCH_HEADER_BYTES
};

struct record_reader {
    struct batch_header header;
    enum records_status status;
    size_t bytes_allowed; /* What is left of max_bytes. */
    /* The rest is private. */
    struct slice unread;
    int32_t records_left;
    int64_t legacy_offset_shift;
    struct decompressor *decompressor;
    struct buf window;
    size_t max_held_bytes;
};

/* batch starts with a whole batch, whose CRC the caller checks. Reading fails if its records
 * decompress to more than max_bytes. */
void record_reader_open(struct record_reader *reader, struct slice batch, size_t max_bytes);

/* Fails also if it would have to keep more than max_held_bytes of them in memory at once. */
void record_reader_open_within(struct record_reader *reader, struct slice batch, size_t max_bytes,
                               size_t max_held_bytes);

/* False at the end and on a fault. */
bool record_reader_next(struct record_reader *reader, struct record *record);

/* May come before the end. Returns the fault that reading met, if any. */
enum records_status record_reader_close(struct record_reader *reader);

/* For messages: "its records are malformed". */
const char *records_status_text(enum records_status status);
