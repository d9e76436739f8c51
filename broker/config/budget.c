#include "config/budget.h"

enum {
    SHARE_PARTS = 32,
    /* In a world that tells no limit, as the simulator's. */
    ASSUMED_BUDGET_BYTES = 1024 * 1024 * 1024,
    GREATEST_EXPANSION_BYTES = 1024 * 1024 * 1024,
    /* A job may hold the records, and the codec's history or a copy in another format. */
    EXPANSIONS_PER_JOB = 2,
    LEAST_CODEC_JOBS = 2,
    MOST_CODEC_JOBS = 12,
    CODEC_JOB_BYTES = 128 * 1024 * 1024,
    USUAL_PRODUCE_BYTES = 128 * 1024 * 1024,
    PRODUCE_PARTS = 4,
    PARTITION_BYTES = 2048,
    /* Beyond this it is ZooKeeper that gives out. */
    MOST_PARTITIONS = 500 * 1000,
};

size_t budget_bytes(const struct broker_config *config)
{
    if (config->odradek_memory_budget_bytes > 0)
        return (size_t)config->odradek_memory_budget_bytes;
    if (config->available_memory_bytes > 0)
        return (size_t)max_i64(config->available_memory_bytes, LEAST_BUDGET_BYTES);
    return ASSUMED_BUDGET_BYTES;
}

size_t budget_share(const struct broker_config *config, enum share share)
{
    return budget_bytes(config) / SHARE_PARTS * share;
}

size_t budget_expansion_bytes(const struct broker_config *config)
{
    size_t job_bytes = budget_share(config, SHARE_CODECS) / budget_codec_jobs(config);
    return min_size(job_bytes / EXPANSIONS_PER_JOB, GREATEST_EXPANSION_BYTES);
}

size_t budget_codec_jobs(const struct broker_config *config)
{
    size_t jobs = budget_share(config, SHARE_CODECS) / CODEC_JOB_BYTES;
    return min_size(max_size(jobs, LEAST_CODEC_JOBS), MOST_CODEC_JOBS);
}

size_t budget_produce_bytes(const struct broker_config *config)
{
    int64_t wanted = config->queued_max_request_bytes;
    return min_size(wanted > 0 ? (size_t)wanted : USUAL_PRODUCE_BYTES,
                    budget_share(config, SHARE_TRAFFIC) / PRODUCE_PARTS);
}

static int64_t affordable_partitions(const struct broker_config *config)
{
    return (int64_t)min_size(budget_share(config, SHARE_PARTITIONS) / PARTITION_BYTES,
                             MOST_PARTITIONS);
}

int64_t budget_partitions(const struct broker_config *config)
{
    return config->odradek_max_partitions >= 0 ? config->odradek_max_partitions
                                               : affordable_partitions(config);
}

int64_t budget_request_elements(const struct broker_config *config)
{
    return 2 * max_i64(config->odradek_max_partitions, affordable_partitions(config));
}
