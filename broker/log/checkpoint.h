/* The text of Kafka's checkpoint files: a version, a count, and that many lines. Any thread. */
#pragma once
#include "wire/base/buf.h"

/* Gives the lines of a whole file. False if it is damaged. */
bool checkpoint_open(struct slice text, struct slice *lines);

/* Takes the next line off *lines, and splits it at its last space. False at the end and at a line
 * that does not end in a number, which it leaves in *lines. */
bool checkpoint_next(struct slice *lines, struct slice *key, int64_t *value);

void checkpoint_begin(struct buf *text, size_t count);
/* These two append a space and a value that is not negative. */
void checkpoint_add_number(struct buf *text, int64_t value);
void checkpoint_end_line(struct buf *text, int64_t value);
