#include "log/tail.h"

enum {
    FIRST_CAPACITY = 32,
    MAX_CAPACITY = 16384,
    NEAR_SPANS = 16,
    /* What lies further back may have left the page cache, and would block sendfile. */
    MAX_SPAN_BYTES = 64 << 20,
};

static struct tail_mark *mark_at(const struct tail *tail, uint32_t index)
{
    return &tail->marks[(tail->first + index) & (tail->capacity - 1)];
}

static void resize(struct tail *tail, uint32_t capacity)
{
    struct tail_mark *marks = xcalloc(capacity, sizeof *marks);
    for (uint32_t i = 0; i < tail->count; i++)
        marks[i] = *mark_at(tail, i);
    free(tail->marks);
    tail->marks = marks;
    tail->capacity = capacity;
    tail->first = 0;
}

void tail_add(struct tail *tail, struct tail_mark mark, uint32_t position)
{
    if (!tail->marks) {
        resize(tail, FIRST_CAPACITY);
        tail->start_position = position;
        tail->start_offset = position ? mark.base_offset : 0;
    }
    while (tail->count == tail->capacity ||
           (tail->count && position - tail->start_position > MAX_SPAN_BYTES)) {
        tail->start_position = mark_at(tail, 0)->end_position;
        tail->start_offset = mark_at(tail, 0)->last_offset + 1;
        tail->first++;
        tail->count--;
    }
    *mark_at(tail, tail->count++) = mark;
}

/* The first mark from low on that reaches any of the three bounds. */
static uint32_t first_reaching(const struct tail *tail, uint32_t low, int64_t base_offset,
                               int64_t last_offset, int64_t end_position)
{
    for (uint32_t high = tail->count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        const struct tail_mark *mark = mark_at(tail, middle);
        if (mark->base_offset >= base_offset || mark->last_offset >= last_offset ||
            mark->end_position >= end_position)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

/* A reader that has just fallen off will do so again. One that is far behind is no reason. */
static void grow_if_near(struct tail *tail, int64_t offset)
{
    if (!tail->count || tail->count < tail->capacity || tail->capacity == MAX_CAPACITY)
        return;
    int64_t span = (int64_t)mark_at(tail, tail->count - 1)->last_offset + 1 - tail->start_offset;
    if (tail->start_offset - offset <= NEAR_SPANS * span)
        resize(tail, tail->capacity * 2);
}

bool tail_find(struct tail *tail, int64_t segment_base, struct log_query query,
               struct log_chunk *chunk)
{
    int64_t offset = query.offset - segment_base;
    int64_t limit = query.limit_offset - segment_base;
    if (offset < tail->start_offset) {
        grow_if_near(tail, offset);
        return false;
    }
    uint32_t first = first_reaching(tail, 0, INT64_MAX, offset, INT64_MAX);
    if (first == tail->count)
        return false;
    *chunk = (struct log_chunk){0};
    if (mark_at(tail, first)->base_offset >= limit)
        return true;

    int64_t position = first ? mark_at(tail, first - 1)->end_position : tail->start_position;
    int64_t max_bytes = (int64_t)min_size(query.max_bytes, INT32_MAX);
    uint32_t end = first_reaching(tail, first, limit, INT64_MAX, position + max_bytes + 1);
    if (end == first && query.whole_first_batch)
        end++;
    chunk->range.position = position;
    if (end > first)
        chunk->range.len = (size_t)(mark_at(tail, end - 1)->end_position - position);
    else if (query.partial_first_batch)
        chunk->range.len = (size_t)max_bytes;
    chunk->end_offset = segment_base + mark_at(tail, end - (end > first))->last_offset + 1;
    chunk->more = end == first || (int64_t)mark_at(tail, end - 1)->last_offset + 1 < limit;
    return true;
}

void tail_free(struct tail *tail)
{
    free(tail->marks);
    *tail = (struct tail){0};
}
