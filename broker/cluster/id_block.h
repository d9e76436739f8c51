/* Reserves a block of producer ids in ZooKeeper. The znode's version keeps any number of brokers,
 * ours or Kafka's, from being given the same one. State thread only. */
#pragma once
#include "zk/client.h"

enum {
    ID_BLOCK_SIZE = 1000
};

struct id_block_result {
    int64_t first_id;
    const char *problem; /* NULL if it has worked. */
    bool cut_short;      /* The problem is that the session or the scope has ended. */
};

typedef void id_block_cb(void *arg, const struct id_block_result *result);

/* done runs once, never inside this call. */
void id_block_reserve(struct zk_scope *scope, int32_t broker_id, id_block_cb *done, void *arg);
