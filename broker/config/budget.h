/* How odradek.memory.budget.bytes is divided among the things that clients can make a broker hold.
 * Each has a share of its own, so that no abuse of one starves another. */
#pragma once
#include "config/config.h"

enum {
    LEAST_BUDGET_BYTES = 64 * 1024 * 1024
};

/* In 32nds. What is left is for the program, the heap's gaps and the kernel's socket buffers. */
enum share {
    SHARE_TRAFFIC = 8,
    SHARE_CONNECTIONS = 4,
    SHARE_PARTITIONS = 4,
    SHARE_CODECS = 4,
    SHARE_CLEANER = 2,
    SHARE_GROUPS = 2,
    SHARE_PRODUCERS = 2,
    SHARE_TRANSACTIONS = 1,
    SHARE_FETCH_SESSIONS = 1,
};

size_t budget_bytes(const struct broker_config *config);
size_t budget_share(const struct broker_config *config, enum share share);

/* How much one request may hold of its records decompressed, and how many may do so at once. */
size_t budget_expansion_bytes(const struct broker_config *config);
size_t budget_codec_jobs(const struct broker_config *config);

/* What unanswered Produce requests may hold. */
size_t budget_produce_bytes(const struct broker_config *config);

/* Of the whole cluster. */
int64_t budget_partitions(const struct broker_config *config);

/* In all the arrays of a client's request: enough to name each partition under a topic of its own.
 */
int64_t budget_request_elements(const struct broker_config *config);
