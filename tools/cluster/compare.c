#include "tools/cluster/compare.h"

#include "wire/record.h"

static bool same_bytes(struct slice a, struct slice b)
{
    return a.data && b.data ? slice_equal(a, b) : a.data == b.data;
}

static bool same_record(const struct record *a, const struct record *b)
{
    return a->timestamp == b->timestamp && same_bytes(a->key, b->key) &&
           same_bytes(a->value, b->value) && slice_equal(a->headers, b->headers);
}

static int64_t first_differing_record(struct record_reader *a, struct record_reader *b,
                                      bool compacted)
{
    struct record left, right;
    bool more_left = record_reader_next(a, &left), more_right = record_reader_next(b, &right);
    while (more_left && more_right) {
        int64_t offset = min_i64(left.offset, right.offset);
        if (left.offset == right.offset ? !same_record(&left, &right) : !compacted)
            return offset;
        if (left.offset == offset)
            more_left = record_reader_next(a, &left);
        if (right.offset == offset)
            more_right = record_reader_next(b, &right);
    }
    if (compacted || more_left == more_right)
        return -1;
    return more_left ? left.offset : right.offset;
}

int64_t batches_first_difference(struct slice a, struct slice b, bool compacted)
{
    if (slice_equal(a, b))
        return -1;
    struct record_reader left, right;
    record_reader_open(&left, a, RECORDS_MAX_BYTES);
    record_reader_open(&right, b, RECORDS_MAX_BYTES);
    int64_t offset = first_differing_record(&left, &right, compacted);
    int64_t base = min_i64(left.header.base_offset, right.header.base_offset);
    bool sound =
        left.header.leader_epoch == right.header.leader_epoch && batch_crc_ok(a) && batch_crc_ok(b);
    sound &= record_reader_close(&left) == RECORDS_OK;
    sound &= record_reader_close(&right) == RECORDS_OK;
    if (offset >= 0)
        return offset;
    return compacted && sound ? -1 : base;
}
