/* Transactions, as their coordinators and their partitions' leaders see them. */
#pragma once
#include "tools/cluster/listing.h"
#include "tools/cluster/picture.h"

/* Rows have transaction, state and producer. */
extern const struct listing transaction_listing;

/* NULL with the reason. */
const struct describe_transactions_response_state *
transaction_describe(struct cli *cli, const char *id, int32_t coordinator, struct problem *problem);

/* A partition's oldest open transaction, at which read_committed consumers stop. */
struct blocker {
    const struct describe_producers_response_active_producer *producer; /* NULL if there is none. */
    const char *transactional_id; /* NULL unless a coordinator has it open on this partition. */
    int64_t open_ms;              /* UNKNOWN without an id. */
    bool hanging;                 /* Every coordinator has answered, and none will end it. */
};

/* One for each partition of the topic. */
struct blocker *blockers_find(struct cli *cli, const struct picture *picture,
                              const struct seen_topic *topic);
