#include "integration-tests/sim/cluster/segments.h"

#include "integration-tests/sim/cluster/audit.h"
#include "log/store.h"

enum {
    OFFSET_DIGITS = 20
};

static struct inode *folder_in(const struct node *node, const char *log_dir, const char *name)
{
    struct inode *dir = disk_find(node->host->disk, log_dir);
    return dir ? place_inode((struct place){dir, slice_from(name)}) : NULL;
}

struct inode *segments_folder(const struct node *node, const struct ledger *ledger)
{
    struct inode *data = folder_in(node, NODE_DATA_DIR, ledger->name);
    struct inode *spare = folder_in(node, NODE_SPARE_DIR, ledger->name);
    if (!data || !spare)
        return data ? data : spare;
    /* One of them is left over in a directory that has failed. */
    const struct replica *replica = audit_replica(node, ledger);
    return replica && strcmp(log_dir_path(replica->log), NODE_SPARE_DIR) == 0 ? spare : data;
}

/* False unless the name is a segment's. */
static bool parse_base_offset(const char *name, int64_t *base_offset)
{
    return strlen(name) > OFFSET_DIGITS && strcmp(name + OFFSET_DIGITS, ".log") == 0 &&
           slice_to_i64((struct slice){name, OFFSET_DIGITS}, base_offset);
}

static bool read_from(struct segment_cursor *cursor, int64_t offset, struct buf *batch,
                      struct batch_header *header)
{
    const struct contents *contents = &cursor->segment->contents;
    for (; contents->size - cursor->position >= BATCH_HEADER_BYTES;
         cursor->position += (int64_t)header->size) {
        char head[BATCH_HEADER_BYTES];
        contents_peek(contents, head, sizeof head, cursor->position);
        enum batch_state state = batch_peek((struct slice){head, sizeof head}, header);
        if ((state != BATCH_WHOLE && state != BATCH_CUT_IN_RECORDS) ||
            (int64_t)header->size > contents->size - cursor->position)
            return false;
        if (header->last_offset >= offset) {
            batch->len = 0;
            contents_peek(contents, buf_extend(batch, header->size), header->size,
                          cursor->position);
            return true;
        }
    }
    return false;
}

/* The index of the last segment that starts at or before offset, or 0. Names are in order. */
static size_t first_candidate(const struct inode *folder, int64_t offset)
{
    int64_t base_offset;
    for (size_t i = folder->entries.count; i-- > 0;)
        if (parse_base_offset(folder->entries.items[i].name, &base_offset) && base_offset <= offset)
            return i;
    return 0;
}

bool segments_read(const struct inode *folder, struct segment_cursor *cursor, int64_t offset,
                   struct buf *batch, struct batch_header *header)
{
    if (cursor->segment && cursor->segment->linked && read_from(cursor, offset, batch, header))
        return true;
    for (size_t i = first_candidate(folder, offset); i < folder->entries.count; i++) {
        int64_t base_offset;
        if (!parse_base_offset(folder->entries.items[i].name, &base_offset))
            continue;
        *cursor = (struct segment_cursor){folder->entries.items[i].inode, 0};
        if (read_from(cursor, offset, batch, header))
            return true;
    }
    return false;
}
