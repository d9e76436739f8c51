/* An operator's requests, each about one topic or partition. What they point to is in the arena. */
#pragma once
#include "integration-tests/sim/clients/site.h"

struct order {
    int16_t api_key;
    const void *body;
};

struct setting {
    const char *name;
    const char *value;
};

struct topic_plan {
    const char *name;
    int32_t partitions;
    int16_t replication_factor;
    bool grows;          /* It is made without its last partition, which is added later. */
    struct ids replicas; /* If given, those of its one partition. */
    VEC(struct setting) settings;
};

enum election {
    ELECT_PREFERRED,
    ELECT_UNCLEAN
};

struct order order_create_topic(struct arena *arena, const struct topic_plan *plan);
struct order order_grow_topic(struct arena *arena, const struct topic_plan *plan);
struct order order_delete_topic(struct arena *arena, const char *topic);
struct order order_set(struct arena *arena, const char *topic, struct setting setting);
struct order order_election(struct arena *arena, const struct ledger *ledger, enum election kind);
/* The empty list cancels a reassignment. */
struct order order_reassignment(struct arena *arena, const struct ledger *ledger,
                                struct ids replicas);
struct order order_log_move(struct arena *arena, const struct ledger *ledger, const char *log_dir);
/* Also allows it in the ledger. */
struct order order_delete_records(struct arena *arena, struct ledger *ledger, int64_t below);
