#include "log/transactions.h"

#include "log/layout.h"
#include "wire/marker.h"

static int compare_open(const void *a, const void *b)
{
    int64_t left = ((const struct log_transaction *)a)->first_offset;
    int64_t right = ((const struct log_transaction *)b)->first_offset;
    return (left > right) - (left < right);
}

void transactions_resume(struct transactions *transactions, const struct producers *producers)
{
    MAP_EACH (producer, &producers->by_id, struct producer)
        if (producer->transaction_start >= 0)
            VEC_PUSH(&transactions->open,
                     (struct log_transaction){producer->id, producer->transaction_start,
                                              producer->last_timestamp});
    if (transactions->open.count)
        qsort(transactions->open.items, transactions->open.count, sizeof(struct log_transaction),
              compare_open);
}

static void end_transaction(struct transactions *transactions, struct producer *producer,
                            int64_t marker_offset, bool commits)
{
    int64_t first_offset = producer->transaction_start;
    producer->transaction_start = -1;
    size_t at = 0;
    while (transactions->open.items[at].producer_id != producer->id)
        at++;
    VEC_REMOVE(&transactions->open, at, 1);

    while (transactions->ended.count &&
           transactions->ended.items[transactions->ended.count - 1].first_offset > first_offset)
        transactions->ended.count--;
    VEC_PUSH(&transactions->ended, (struct ended_transaction){first_offset, marker_offset});
    int64_t stable_offset =
        transactions->open.count ? transactions->open.items[0].first_offset : marker_offset + 1;
    if (!commits)
        VEC_PUSH(&transactions->aborts.entries,
                 (struct abort_entry){producer->id, first_offset, marker_offset, stable_offset});
}

void transactions_record(struct transactions *transactions, struct producers *producers,
                         const struct batch_header *header, struct slice batch)
{
    struct producer *producer = producers_record(producers, header);
    struct marker marker;
    if (header->control && marker_read(batch, &marker)) {
        producer->coordinator_epoch = marker.coordinator_epoch;
        if (producer->transaction_start >= 0)
            end_transaction(transactions, producer, header->last_offset, marker.commits);
    } else if (!header->control && header->transactional && producer->transaction_start < 0) {
        producer->transaction_start = header->base_offset;
        VEC_PUSH(&transactions->open, (struct log_transaction){producer->id, header->base_offset,
                                                               header->max_timestamp});
    }
}

int64_t transactions_stable_offset(struct transactions *transactions, int64_t high_watermark)
{
    size_t committed = 0;
    while (committed < transactions->ended.count &&
           transactions->ended.items[committed].marker_offset < high_watermark)
        committed++;
    if (committed)
        VEC_REMOVE(&transactions->ended, 0, committed);
    int64_t offset = high_watermark;
    if (transactions->ended.count)
        offset = min_i64(offset, transactions->ended.items[0].first_offset);
    if (transactions->open.count)
        offset = min_i64(offset, transactions->open.items[0].first_offset);
    return offset;
}

void transactions_free(struct transactions *transactions)
{
    VEC_FREE(&transactions->open);
    VEC_FREE(&transactions->ended);
    VEC_FREE(&transactions->aborts.entries);
}

static size_t count_before(const struct aborts *aborts, int64_t offset)
{
    size_t low = 0;
    for (size_t high = aborts->entries.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (aborts->entries.items[middle].marker_offset < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

struct abort_range aborts_between(const struct aborts *aborts, int64_t offset, int64_t end_offset)
{
    size_t first = count_before(aborts, offset);
    size_t count = count_before(aborts, end_offset) - first;
    return (struct abort_range){count ? &aborts->entries.items[first] : NULL, count};
}

void aborts_replace(struct aborts *aborts, int64_t offset, int64_t end_offset,
                    struct abort_range others)
{
    size_t first = count_before(aborts, offset);
    size_t count = count_before(aborts, end_offset) - first;
    INVARIANT(others.count <= count);
    for (size_t i = 0; i < others.count; i++)
        aborts->entries.items[first + i] = others.entries[i];
    if (count > others.count)
        VEC_REMOVE(&aborts->entries, first + others.count, count - others.count);
}

void aborts_collect(const struct aborts *aborts, int64_t offset, struct log_chunk *chunk)
{
    VEC(struct aborted_txn) found = {0};
    struct abort_range later = aborts_between(aborts, offset, INT64_MAX);
    for (size_t i = 0; i < later.count; i++) {
        const struct abort_entry *entry = &later.entries[i];
        if (entry->first_offset < chunk->end_offset)
            VEC_PUSH(&found, (struct aborted_txn){entry->producer_id, entry->first_offset});
        if (entry->stable_offset >= chunk->end_offset)
            break;
    }
    chunk->aborted = found.items;
    chunk->aborted_count = found.count;
}

void aborts_write(struct io *io, const char *path, struct abort_range range)
{
    if (!range.count)
        return;
    char *bytes = xcalloc(range.count, ABORT_ENTRY_BYTES);
    for (size_t i = 0; i < range.count; i++) {
        char *entry = bytes + i * ABORT_ENTRY_BYTES;
        store_i64(entry + ABORT_AT_PRODUCER_ID, range.entries[i].producer_id);
        store_i64(entry + ABORT_AT_FIRST_OFFSET, range.entries[i].first_offset);
        store_i64(entry + ABORT_AT_MARKER_OFFSET, range.entries[i].marker_offset);
        store_i64(entry + ABORT_AT_STABLE_OFFSET, range.entries[i].stable_offset);
    }
    io_write_file(io, path, (struct slice){bytes, range.count * ABORT_ENTRY_BYTES}, 0);
    io_sync_file(io, path);
    free(bytes);
}

bool aborts_read(struct io *io, const char *path, int64_t base, int64_t next_base,
                 int64_t end_offset, struct aborts *aborts)
{
    struct buf bytes = {0};
    io_read_file(io, path, &bytes);
    bool sound = bytes.len % ABORT_ENTRY_BYTES == 0;
    for (size_t at = 0; sound && at < bytes.len; at += ABORT_ENTRY_BYTES) {
        const char *raw = bytes.data + at;
        struct abort_entry entry = {
            load_i64(raw + ABORT_AT_PRODUCER_ID), load_i64(raw + ABORT_AT_FIRST_OFFSET),
            load_i64(raw + ABORT_AT_MARKER_OFFSET), load_i64(raw + ABORT_AT_STABLE_OFFSET)};
        sound = load_i16(raw) == 0 && entry.producer_id >= 0 && entry.first_offset >= 0 &&
                entry.first_offset < entry.marker_offset && entry.marker_offset >= base &&
                entry.marker_offset < next_base && entry.stable_offset >= 0 &&
                entry.stable_offset <= entry.marker_offset + 1;
        base = entry.marker_offset + sound;
        if (sound && entry.marker_offset < end_offset)
            VEC_PUSH(&aborts->entries, entry);
    }
    buf_free(&bytes);
    return sound;
}
