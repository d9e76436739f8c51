/* Writes to one partition, with up to five requests in flight. An idempotent writer sends each
 * batch until it is acknowledged; any other sends it once. So no record may be stored twice. */
#pragma once
#include "integration-tests/sim/clients/site.h"

struct writer_options {
    int16_t acks; /* -1 or 1. */
    bool idempotent;
    int64_t pause_ms; /* The longest between two batches. */
};

struct writer *writer_new(struct site *site, struct target *target, struct writer_options options);

/* Writes a few batches right now. */
void writer_hurry(struct writer *writer);
/* Stops for good once a batch made from now on has been acknowledged. */
void writer_finish(struct writer *writer);
bool writer_has_finished(const struct writer *writer);
