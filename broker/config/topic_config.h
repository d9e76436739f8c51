/* The settings that govern one topic: its own, and the broker's for the rest. Each field is the
 * setting of the same name, which docs/settings.md describes. Times use INT64_MAX for never. */
#pragma once
#include "wire/base/arena.h"

/* Flags; at least one is set unless the policy is the empty list. */
enum cleanup_policy {
    CLEANUP_COMPACT = 1,
    CLEANUP_DELETE = 2,
};

/* All but the last equal the enum codec of the same name. */
enum compression_type {
    COMPRESSION_UNCOMPRESSED,
    COMPRESSION_GZIP,
    COMPRESSION_SNAPPY,
    COMPRESSION_LZ4,
    COMPRESSION_ZSTD,
    COMPRESSION_PRODUCER,
};

enum timestamp_type {
    TIMESTAMP_CREATE_TIME,
    TIMESTAMP_LOG_APPEND_TIME,
};

struct throttled_replica {
    int32_t partition;
    int32_t broker_id;
};

struct throttled_replicas {
    bool all;
    size_t count;
    const struct throttled_replica *sorted;
};

struct topic_config {
    int32_t min_insync_replicas;
    bool unclean_leader_election_enable;
    struct throttled_replicas leader_replication_throttled_replicas;
    struct throttled_replicas follower_replication_throttled_replicas;

    int32_t max_message_bytes;
    enum compression_type compression_type;
    int32_t compression_gzip_level;
    int32_t compression_lz4_level;
    int32_t compression_zstd_level;
    bool message_downconversion_enable;
    enum timestamp_type message_timestamp_type;
    int64_t message_timestamp_difference_max_ms; /* Already folded into the next two. */
    int64_t message_timestamp_before_max_ms;
    int64_t message_timestamp_after_max_ms;

    int32_t segment_bytes;
    int32_t segment_index_bytes;
    int64_t segment_ms;
    int64_t segment_jitter_ms;
    int32_t index_interval_bytes;
    int64_t flush_messages;
    int64_t flush_ms;

    unsigned cleanup_policy; /* Of enum cleanup_policy. */
    int64_t retention_ms;    /* Negative for no limit. */
    int64_t retention_bytes; /* Likewise. */
    int64_t delete_retention_ms;
    int64_t min_compaction_lag_ms;
    int64_t max_compaction_lag_ms;
    double min_cleanable_dirty_ratio;
};

bool throttled_replicas_contain(const struct throttled_replicas *replicas, int32_t partition,
                                int32_t broker_id);

/* The level set for compression_type's codec, or 0 if that has none. */
int32_t topic_config_compression_level(const struct topic_config *config);

/* Gives the general limit on timestamps to each direction that has none. */
void topic_config_fold_timestamp_limits(struct topic_config *config);

/* Keeps every record and takes no risk with one, for when the true settings are not known. */
void topic_config_play_safe(struct topic_config *config);
