#include "log/scanner.h"

enum {
    READ_AHEAD_BYTES = 256 * 1024,
    /* A length beyond this may be damage, and is not worth the memory before a second look. */
    SUSPICIOUS_BATCH_BYTES = 16 << 20,
};

void scanner_open(struct scanner *scanner, struct io *io, const char *path, int64_t base,
                  int64_t size, int64_t end_offset)
{
    *scanner = (struct scanner){
        .io = io,
        .path = path,
        .fd = io_open(io, path, FILE_READ_ONLY),
        .base = base,
        .size = size,
        .end_offset = min_i64(end_offset, add_saturating(base, (int64_t)INT32_MAX + 1)),
        .next_offset = base,
        .read_ahead = READ_AHEAD_BYTES,
    };
}

void scanner_close(struct scanner *scanner)
{
    io_close(scanner->io, scanner->fd, scanner->path);
    buf_free(&scanner->window);
    scanner->fd = -1;
}

/* Shorter than len at the end. */
static struct slice view(struct scanner *scanner, int64_t position, size_t len)
{
    struct buf *window = &scanner->window;
    size_t left = (size_t)max_i64(scanner->size - position, 0);
    int64_t window_end = scanner->window_position + (int64_t)window->len;
    len = min_size(len, left);
    if (position < scanner->window_position || position + (int64_t)len > window_end) {
        size_t kept = 0;
        if (position >= scanner->window_position && position < window_end) {
            kept = (size_t)(window_end - position);
            memmove(window->data, window->data + window->len - kept, kept);
        }
        window->len = kept;
        scanner->window_position = position;
        size_t wanted =
            min_size(max_size(len + BATCH_HEADER_BYTES, scanner->read_ahead), left) - kept;
        window->len += io_read(scanner->io, scanner->fd, scanner->path, buf_reserve(window, wanted),
                               wanted, position + (int64_t)kept);
    }
    struct slice rest =
        slice_skip(buf_slice(window), (size_t)(position - scanner->window_position));
    return (struct slice){rest.data, min_size(rest.len, len)};
}

static bool peek(struct scanner *scanner, int64_t position, struct batch_header *header)
{
    enum batch_state state = batch_peek(view(scanner, position, BATCH_HEADER_BYTES), header);
    return (state == BATCH_WHOLE || state == BATCH_CUT_IN_RECORDS) &&
           (int64_t)header->size <= scanner->size - position;
}

static bool offsets_fit(const struct scanner *scanner, int64_t position,
                        const struct batch_header *header)
{
    /* A follower that starts within a batch has it in a segment named after its middle. */
    int64_t first = position == 0 ? header->last_offset : header->base_offset;
    return header->base_offset >= 0 && first >= scanner->next_offset &&
           header->last_offset >= header->base_offset && header->last_offset < scanner->end_offset;
}

/* The CRC covers neither offset nor length. Compaction leaves gaps, but a batch after which the
 * offsets go on as if there had been none has a damaged offset. */
static bool successor_agrees(struct scanner *scanner, const struct scanned *batch)
{
    const struct batch_header *header = &batch->header;
    int64_t end = batch->position + (int64_t)header->size;
    bool after_gap = header->base_offset > scanner->next_offset;
    if (end == scanner->size || (!after_gap && header->size <= SUSPICIOUS_BATCH_BYTES))
        return true;
    if (header->size <= SUSPICIOUS_BATCH_BYTES)
        view(scanner, batch->position, header->size + BATCH_HEADER_BYTES);
    struct batch_header next;
    if (!peek(scanner, end, &next))
        return header->size <= SUSPICIOUS_BATCH_BYTES ||
               scanner->size - end < (int64_t)header->size;
    return !after_gap || next.base_offset !=
                             scanner->next_offset + (header->last_offset - header->base_offset) + 1;
}

static bool read_batch(struct scanner *scanner, int64_t position, struct scanned *batch)
{
    batch->position = position;
    if (!peek(scanner, position, &batch->header) ||
        !offsets_fit(scanner, position, &batch->header) || !successor_agrees(scanner, batch))
        return false;
    batch->bytes = view(scanner, position, batch->header.size);
    return batch->bytes.len == batch->header.size && batch_crc_ok(batch->bytes);
}

bool scanner_next(struct scanner *scanner, struct scanned *batch)
{
    if (scanner->position >= scanner->size || !read_batch(scanner, scanner->position, batch))
        return false;
    scanner->position += (int64_t)batch->header.size;
    scanner->next_offset = batch->header.last_offset + 1;
    return true;
}

bool scanner_seek(struct scanner *scanner, int64_t position, int64_t offset)
{
    scanner->position = 0;
    scanner->next_offset = scanner->base;
    struct scanned batch;
    if (position == 0)
        return true;
    if (!read_batch(scanner, position, &batch) || batch.header.base_offset > offset)
        return false;
    scanner->position = position;
    scanner->next_offset = batch.header.base_offset;
    return true;
}

struct damage scanner_skip_damage(struct scanner *scanner)
{
    struct damage damage = {
        .segment_base = scanner->base,
        .position = scanner->position,
        .offset = scanner->next_offset,
    };
    /* Trust its length first: a search could take a record's value for a batch. */
    struct scanned batch;
    bool found = peek(scanner, damage.position, &batch.header) &&
                 read_batch(scanner, damage.position + (int64_t)batch.header.size, &batch);
    for (int64_t at = damage.position + 1; !found && view(scanner, at, 1).len; at++)
        found = read_batch(scanner, at, &batch);
    scanner->position = damage.end_position = found ? batch.position : scanner->size;
    scanner->next_offset = damage.end_offset =
        found ? batch.header.base_offset : scanner->end_offset;
    return damage;
}

bool scanner_next_sound(struct scanner *scanner, struct scanned *batch)
{
    while (!scanner_next(scanner, batch)) {
        if (!scanner_at_damage(scanner))
            return false;
        scanner_skip_damage(scanner);
    }
    return true;
}
