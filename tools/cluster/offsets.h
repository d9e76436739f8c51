/* Asks the brokers where logs begin and end. */
#pragma once
#include "tools/cli/command.h"
#include "tools/cluster/picture.h"

enum offset_kind {
    LOG_START,
    LOG_END,        /* Any replica knows these two. */
    HIGH_WATERMARK, /* Only the leader is asked for this. */
};

int64_t *offsets_unknown(struct arena *arena, size_t count);

/* One offset for each partition of the topic: UNKNOWN where that broker gave none. */
int64_t *offsets_of_broker(struct cli *cli, const struct picture *picture,
                           const struct seen_topic *topic, int32_t broker_id,
                           enum offset_kind kind);

/* The same, from each partition's leader. */
int64_t *offsets_of_leaders(struct cli *cli, const struct picture *picture,
                            const struct seen_topic *topic, enum offset_kind kind);
