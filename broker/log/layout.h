/* Where Kafka puts each field in the files beside a segment, in bytes. */
#pragma once

/* .index and .timeindex */
enum {
    OFFSET_ENTRY_AT_POSITION = 4, /* After the relative offset. */
    OFFSET_ENTRY_BYTES = 8,
    TIME_ENTRY_AT_OFFSET = 8, /* After the timestamp. It is relative too. */
    TIME_ENTRY_BYTES = 12,
};

/* .txnindex */
enum {
    ABORT_AT_PRODUCER_ID = 2, /* After the version, which is 0. */
    ABORT_AT_FIRST_OFFSET = 10,
    ABORT_AT_MARKER_OFFSET = 18,
    ABORT_AT_STABLE_OFFSET = 26,
    ABORT_ENTRY_BYTES = 34,
};

/* .snapshot begins with its version. The CRC covers the count and the entries. */
enum {
    SNAPSHOT_VERSION = 1,
    SNAPSHOT_AT_CRC = 2,
    SNAPSHOT_AT_COUNT = 6,
    SNAPSHOT_HEADER_BYTES = 10,
};

enum {
    PRODUCER_AT_ID = 0,
    PRODUCER_AT_EPOCH = 8,
    PRODUCER_AT_LAST_SEQUENCE = 10,
    PRODUCER_AT_LAST_OFFSET = 14,
    PRODUCER_AT_OFFSET_DELTA = 22,
    PRODUCER_AT_TIMESTAMP = 26,
    PRODUCER_AT_COORDINATOR_EPOCH = 34,
    PRODUCER_AT_TRANSACTION_START = 38,
    PRODUCER_ENTRY_BYTES = 46,
};
