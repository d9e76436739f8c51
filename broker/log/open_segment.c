/* Only segments in recent use have a descriptor and a tail. */
#include <errno.h>

#include "log/internal.h"

static void close_descriptor(void *arg)
{
    struct open_segment *open = arg;
    /* A sync reports any failure to write, whichever descriptor it uses. */
    (void)file_close(open->store->os, open->file.fd);
}

static void on_unpinned(struct shared_file *file)
{
    struct open_segment *open = CONTAINER_OF(file, struct open_segment, file);
    /* The last close of a deleted file frees its blocks, which can take seconds. */
    if (file->fd >= 0 && open->may_be_deleted && !open->store->closing) {
        os_submit(open->store->os, LANE_BULK, close_descriptor, free, open);
        return;
    }
    if (file->fd >= 0)
        close_descriptor(open);
    free(open);
}

void segment_close(struct segment *segment)
{
    struct open_segment *open = segment->open;
    if (!open)
        return;
    segment->open = NULL;
    list_remove(&open->link);
    open->store->open_count--;
    tail_free(&open->tail);
    open->may_be_deleted = open->file.pins > 1 || open->log->reshaping;
    shared_file_unpin(&open->file);
}

static void close_idle(struct open_segment *open)
{
    struct log *log = open->log;
    if (open->segment->offsets.pending.len)
        log_want(log, CHORE_SAVE);
    if (!log->queue.count)
        VEC_FREE(&log->queue);
    segment_close(open->segment);
}

static struct open_segment *least_used(struct store *store)
{
    return LIST_FIRST_ITEM(&store->open_segments, struct open_segment, link);
}

void store_close_unused(struct store *store, int64_t used_before_ms)
{
    for (struct open_segment *open; (open = least_used(store)) && open->used_ms < used_before_ms;)
        close_idle(open);
}

struct open_segment *segment_use(struct log *log, struct segment *segment)
{
    struct store *store = log->store;
    struct open_segment *open = segment->open;
    if (open && open->used_ms == store->os->now_ms)
        return open;
    if (!open) {
        if (store->open_count >= store->open_limit)
            segment_close(least_used(store)->segment);
        open = segment->open = NEW(struct open_segment);
        *open = (struct open_segment){
            .file = {.fd = -1, .pins = 1, .on_unpinned = on_unpinned},
            .store = store,
            .log = log,
            .segment = segment,
        };
        store->open_count++;
    }
    open->used_ms = store->os->now_ms;
    list_remove(&open->link);
    list_append(&store->open_segments, &open->link);
    return open;
}

int segment_open(struct log *log, struct segment *segment)
{
    struct open_segment *open = segment_use(log, segment);
    if (open->file.fd >= 0)
        return 0;
    char *path = xprintf("%s/%s-%d/" SEGMENT_NAME ".log", log->dir->path, log->topic,
                         log->partition, segment->base);
    unsigned flags = FILE_WRITE | (segment->has_file ? 0 : FILE_CREATE | FILE_TRUNCATE);
    int fd = file_open(log->store->os, path, flags);
    free(path);
    if (fd < 0)
        return fd;
    open->file.fd = fd;
    if (!segment->has_file) {
        segment->has_file = log->names_unsynced = true;
        log_want(log, CHORE_SAVE); /* Of the segment before it, which is now complete. */
    }
    return 0;
}
