/* Where each leader epoch starts in a log. Both columns rise. All zeroes is an empty table. */
#pragma once
#include "log/log.h"

#define EPOCHS_FILE "leader-epoch-checkpoint"

struct epoch_start {
    int32_t epoch;
    int64_t offset;
};

struct epochs {
    VEC(struct epoch_start) starts;
};

/* -1 if there is none. */
static inline int32_t epochs_latest(const struct epochs *epochs)
{
    return epochs->starts.count ? epochs->starts.items[epochs->starts.count - 1].epoch : -1;
}

/* Replaces the entries that it contradicts. Ignores the latest epoch, and a negative one. */
void epochs_assign(struct epochs *epochs, int32_t epoch, int64_t offset);
/* -1 if offset lies before every epoch. */
int32_t epochs_at(const struct epochs *epochs, int64_t offset);
struct epoch_end epochs_end(const struct epochs *epochs, int32_t epoch, int64_t log_end);

/* Drops the epochs that start at or after offset. */
void epochs_cut_end(struct epochs *epochs, int64_t offset);
/* Makes the epoch that holds offset the first, and start there. */
void epochs_cut_start(struct epochs *epochs, int64_t offset);

void epochs_encode(const struct epochs *epochs, struct buf *text);
/* False, with an empty table, if text is damaged. */
bool epochs_decode(struct epochs *epochs, struct slice text);
void epochs_free(struct epochs *epochs);
