/* Changes of many partitions, in one fenced multi. The views change once ZooKeeper has. */
#pragma once
#include "controller/term.h"

struct write_batch *write_batch_new(struct term *term);
bool write_batch_full(const struct write_batch *batch);

/* Each holds the partition until the outcome is known. note, unless NULL, is written on success. */
void write_batch_add(struct write_batch *batch, struct partition_view *partition,
                     const struct decision *decision, const char *note);
void write_batch_erase(struct write_batch *batch, struct partition_view *partition);

/* Frees it in the end, also if it is empty. */
void write_batch_send(struct write_batch *batch);
