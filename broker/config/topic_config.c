#include "config/topic_config.h"

int32_t topic_config_compression_level(const struct topic_config *config)
{
    switch (config->compression_type) {
    case COMPRESSION_GZIP:
        return config->compression_gzip_level;
    case COMPRESSION_LZ4:
        return config->compression_lz4_level;
    case COMPRESSION_ZSTD:
        return config->compression_zstd_level;
    default:
        return 0;
    }
}

void topic_config_fold_timestamp_limits(struct topic_config *config)
{
    if (config->message_timestamp_before_max_ms == INT64_MAX)
        config->message_timestamp_before_max_ms = config->message_timestamp_difference_max_ms;
    if (config->message_timestamp_after_max_ms == INT64_MAX)
        config->message_timestamp_after_max_ms = config->message_timestamp_difference_max_ms;
}

void topic_config_play_safe(struct topic_config *config)
{
    config->retention_ms = -1;
    config->retention_bytes = -1;
    config->min_compaction_lag_ms = INT64_MAX;
    config->max_compaction_lag_ms = INT64_MAX;
    if (config->min_insync_replicas < 2)
        config->min_insync_replicas = 2;
    config->unclean_leader_election_enable = false;
}
