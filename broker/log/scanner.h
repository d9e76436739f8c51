/* Reads a segment's batches in order, and checks each one's CRC and offsets. On a worker. */
#pragma once
#include "log/segment.h"

/* Bytes of a segment that are not batches, and the offsets that they may have held. */
struct damage {
    int64_t segment_base;
    int64_t position;
    int64_t end_position;
    int64_t offset;
    int64_t end_offset;
    bool reported;
};

struct scanner {
    struct io *io;
    const char *path;
    int fd;
    int64_t base;
    int64_t size;
    int64_t end_offset;  /* No batch reaches it. */
    int64_t position;    /* Of the next batch. */
    int64_t next_offset; /* Just past the last one. */
    size_t read_ahead;
    struct buf window;
    int64_t window_position;
};

struct scanned {
    struct batch_header header;
    struct slice bytes; /* Until the scanner's next call. */
    int64_t position;
};

/* Of the first size bytes of path. end_offset may be INT64_MAX. */
void scanner_open(struct scanner *scanner, struct io *io, const char *path, int64_t base,
                  int64_t size, int64_t end_offset);
void scanner_close(struct scanner *scanner);

/* Goes to where an index says that a batch starts. Unless a sound batch is there that starts at or
 * before offset, it goes to the segment's start and returns false. */
bool scanner_seek(struct scanner *scanner, int64_t position, int64_t offset);

/* False at the end, on a failure of io, and at damage. */
bool scanner_next(struct scanner *scanner, struct scanned *batch);

static inline bool scanner_at_damage(const struct scanner *scanner)
{
    return !scanner->io->err && scanner->position < scanner->size;
}

/* Moves on to the next sound batch, or to the end. */
struct damage scanner_skip_damage(struct scanner *scanner);
/* As scanner_next(), but passes over damage. */
bool scanner_next_sound(struct scanner *scanner, struct scanned *batch);
