/* Batches as the Java library of Kafka 3.9.2 writes them. Each holds the same three records:
 *
 *     offset  timestamp  key     value    headers, in format 2
 *     0       1000       "k"     "first"  h=1, n=null
 *     1       3000       null    ""
 *     2       900        "gone"  null */
#pragma once
#include "wire/base/buf.h"
#include "wire/batch.h"

/* An uncompressed sample of format 0 or 1 is three batches in a row. */
struct sample {
    int8_t magic;
    enum codec codec;
    const char *hex;
};

enum {
    SAMPLE_COUNT = 13
};

extern const struct sample samples[SAMPLE_COUNT];

/* These have no spare capacity, so that a sanitizer sees a read past the end. */
struct buf bytes_from_hex(const char *hex);
struct buf exact_copy(struct slice bytes);
struct buf sample_bytes(int8_t magic, enum codec codec);

/* Mends the CRC of each batch that is still whole. */
void reseal(struct buf *batches);

/* Fails the test unless the batches have sound CRCs and records like these, with - for null:
 * "OFFSET@TIMESTAMP KEY=VALUE+HEADER_COUNT;" for each. */
void assert_records(struct slice batches, const char *expected);

/* What assert_records() expects of a sample of this format. */
const char *sample_records(int8_t magic);

void assert_same_bytes(struct slice actual, struct slice expected);
