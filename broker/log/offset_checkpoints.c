/* The four files in which a directory keeps an offset for each of its logs. */
#include "log/checkpoint.h"
#include "log/internal.h"

static const char *const names[CHECKPOINT_TYPES] = {
    [CHECKPOINT_RECOVERY] = "recovery-point-offset-checkpoint",
    [CHECKPOINT_START] = "log-start-offset-checkpoint",
    [CHECKPOINT_WATERMARK] = "replication-offset-checkpoint",
    [CHECKPOINT_CLEANER] = "cleaner-offset-checkpoint",
};

const char *checkpoint_file_name(enum checkpoint_type type)
{
    return names[type];
}

/* -1 if the log is not listed. */
static int64_t listed_offset(const struct log *log, enum checkpoint_type type)
{
    switch (type) {
    case CHECKPOINT_RECOVERY:
        return log->recovery_point;
    case CHECKPOINT_START:
        return log->offsets.start > log->state.segments.items[0]->base || log->dropped.count
                   ? log->offsets.start
                   : -1;
    case CHECKPOINT_WATERMARK:
        return log->offsets.high_watermark;
    default:
        return log->cleaned_offset ? log->cleaned_offset : -1;
    }
}

static struct slice format(struct io *io, const struct log_dir *dir, enum checkpoint_type type)
{
    struct buf lines = {0};
    size_t count = 0;
    LIST_EACH (log, &dir->logs, struct log, dir_link) {
        int64_t offset = listed_offset(log, type);
        if (offset < 0)
            continue;
        buf_append(&lines, log->topic, log->topic_len);
        checkpoint_add_number(&lines, log->partition);
        checkpoint_end_line(&lines, offset);
        count++;
    }
    struct buf text = {0};
    checkpoint_begin(&text, count);
    buf_append(&text, lines.data, lines.len);
    struct slice kept = arena_copy(&io->arena, buf_slice(&text));
    buf_free(&lines);
    buf_free(&text);
    return kept;
}

struct checkpoint_texts checkpoints_format(struct io *io, const struct log_dir *dir,
                                           unsigned checkpoints)
{
    struct checkpoint_texts texts = {0};
    for (enum checkpoint_type type = 0; type < CHECKPOINT_TYPES; type++)
        if (checkpoints & (1U << type))
            texts.texts[type] = format(io, dir, type);
    return texts;
}

void checkpoints_write(struct io *io, const char *dir, const struct checkpoint_texts *texts)
{
    for (enum checkpoint_type type = 0; type < CHECKPOINT_TYPES; type++)
        if (texts->texts[type].data)
            io_replace(io, dir, names[type], texts->texts[type]);
}

static void add_lines(struct io *io, struct slice lines, enum checkpoint_type type,
                      struct map *by_folder)
{
    struct slice key;
    for (int64_t offset; checkpoint_next(&lines, &key, &offset);) {
        struct slice folder = arena_copy(&io->arena, key);
        char *space = memchr(folder.data, ' ', folder.len);
        if (!space || offset < 0)
            continue;
        *space = '-';
        struct checkpointed *entry = map_get(by_folder, folder);
        if (!entry) {
            entry = ARENA_NEW(&io->arena, struct checkpointed, 1);
            map_add(by_folder, folder, entry);
        }
        entry->offsets[type] = offset;
    }
}

bool checkpoints_read(struct io *io, const char *dir, struct map *by_folder)
{
    bool has_recovery_points = false;
    struct buf text = {0};
    for (enum checkpoint_type type = 0; type < CHECKPOINT_TYPES; type++) {
        const char *path = io_path(io, "%s/%s", dir, names[type]);
        struct slice lines;
        if (!io_read_file(io, path, &text) || !text.len)
            continue;
        if (!checkpoint_open(buf_slice(&text), &lines)) {
            io_remark(io, NOTE_WARN, "%s is damaged, and is rebuilt from the logs", path);
            continue;
        }
        add_lines(io, lines, type, by_folder);
        has_recovery_points |= type == CHECKPOINT_RECOVERY;
    }
    buf_free(&text);
    return has_recovery_points;
}
