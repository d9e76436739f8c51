/* Consumes one partition, and holds each record against the ledger. */
#pragma once
#include "integration-tests/sim/clients/site.h"

struct reader {
    struct site *site;
    struct target *target;
    struct line line;
    struct timer timer;
    bool committed_only; /* read_committed */
    int64_t position;
    int32_t asked_epoch;
    int64_t pause_ms; /* The longest between two fetches. */
};

/* It is stopped at first. */
struct reader *reader_new(struct site *site, struct target *target);
/* Also while it runs. */
void reader_start(struct reader *reader, int64_t position);
void reader_stop(struct reader *reader);

/* Polls a partition's end offset, which must never go back. */
void poller_new(struct site *site, struct target *target);

/* For tests that ask a broker of their choice. */
struct list_offsets_request *end_offset_request(struct arena *arena, const struct target *target);
