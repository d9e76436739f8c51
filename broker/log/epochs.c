#include "log/epochs.h"

#include "log/checkpoint.h"

void epochs_assign(struct epochs *epochs, int32_t epoch, int64_t offset)
{
    if (epoch < 0 || epoch == epochs_latest(epochs))
        return;
    epochs_cut_end(epochs, offset);
    while (epochs_latest(epochs) > epoch)
        epochs->starts.count--;
    if (epoch != epochs_latest(epochs))
        VEC_PUSH(&epochs->starts, (struct epoch_start){epoch, offset});
}

/* How many epochs start at or before offset. Nearly always all, so it searches from the end. */
static size_t count_started(const struct epochs *epochs, int64_t offset)
{
    size_t count = epochs->starts.count;
    while (count && epochs->starts.items[count - 1].offset > offset)
        count--;
    return count;
}

int32_t epochs_at(const struct epochs *epochs, int64_t offset)
{
    size_t count = count_started(epochs, offset);
    return count ? epochs->starts.items[count - 1].epoch : -1;
}

struct epoch_end epochs_end(const struct epochs *epochs, int32_t epoch, int64_t log_end)
{
    if (epoch < 0 || epoch > epochs_latest(epochs))
        return (struct epoch_end){-1, -1};
    int64_t end = log_end;
    for (size_t i = epochs->starts.count; i-- > 0;) {
        struct epoch_start start = epochs->starts.items[i];
        if (start.epoch <= epoch)
            return (struct epoch_end){start.epoch, end};
        end = start.offset;
    }
    return (struct epoch_end){epoch, end};
}

void epochs_cut_end(struct epochs *epochs, int64_t offset)
{
    epochs->starts.count = count_started(epochs, offset - 1);
}

void epochs_cut_start(struct epochs *epochs, int64_t offset)
{
    size_t count = count_started(epochs, offset);
    if (!count)
        return;
    VEC_REMOVE(&epochs->starts, 0, count - 1);
    epochs->starts.items[0].offset = offset;
}

void epochs_encode(const struct epochs *epochs, struct buf *text)
{
    checkpoint_begin(text, epochs->starts.count);
    VEC_EACH (start, &epochs->starts) {
        buf_printf(text, "%d", start->epoch);
        checkpoint_end_line(text, start->offset);
    }
}

bool epochs_decode(struct epochs *epochs, struct slice text)
{
    struct slice lines;
    if (!checkpoint_open(text, &lines))
        return false;
    struct slice key;
    for (int64_t offset; checkpoint_next(&lines, &key, &offset);) {
        int32_t epoch;
        if (!slice_to_i32(key, &epoch) || epoch <= epochs_latest(epochs) || offset < 0) {
            epochs_free(epochs);
            return false;
        }
        epochs_assign(epochs, epoch, offset);
    }
    return true;
}

void epochs_free(struct epochs *epochs)
{
    VEC_FREE(&epochs->starts);
}
