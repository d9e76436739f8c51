#include "metrics/report.h"
#include "replica/partition.h"

#define LED_EACH(partition, topic)                               \
    MAP_EACH (partition, &(topic)->partitions, struct partition) \
        if ((partition)->role == ROLE_LEADER)

static void report_counts(struct page *page, const struct replicas *replicas)
{
    int64_t hosted = 0, led = 0, under_replicated = 0, under_minimum = 0;
    MAP_EACH (topic, &replicas->topics, struct hosted_topic) {
        hosted += topic->partitions.count;
        LED_EACH (partition, topic) {
            const struct leader *leader = &partition->leader;
            led++;
            under_replicated += leader_isr_size(leader) < partition->replication_factor;
            under_minimum += leader_below_min_isr(leader);
        }
    }
    page_single(page, "odradek_replicas", "Partitions that this broker holds.", hosted);
    page_single(page, "odradek_led_partitions", "Partitions that it leads.", led);
    page_single(page, "odradek_under_replicated_partitions",
                "Led partitions whose ISR is smaller than their replication factor.",
                under_replicated);
    page_single(page, "odradek_under_min_isr_partitions",
                "Led partitions that refuse acks=all, as their ISR is too small.", under_minimum);
    page_single(page, "odradek_isr_shrinks_total",
                "Followers that this leader put out of an ISR for lagging.", replicas->isr_shrinks);
    page_single(page, "odradek_isr_expansions_total", "Followers that it took into an ISR.",
                replicas->isr_expansions);
}

static void report_offline(struct page *page, const struct metadata *metadata)
{
    int64_t offline = 0;
    MAP_EACH (topic, &metadata->topics, struct topic_metadata) {
        VEC_EACH (partition, &topic->partitions)
            offline += *partition && (*partition)->leader == NO_BROKER;
    }
    page_single(page, "odradek_offline_partitions",
                "Partitions of the whole cluster that have no leader.", offline);
}

static int64_t stored_bytes(const struct hosted_topic *topic)
{
    int64_t bytes = 0;
    MAP_EACH (partition, &topic->partitions, struct partition)
        bytes += partition->log ? log_size_bytes(partition->log) : 0;
    return bytes;
}

static int64_t produced_bytes(const struct hosted_topic *topic)
{
    return topic->produced_bytes;
}

static int64_t consumed_bytes(const struct hosted_topic *topic)
{
    return topic->consumed_bytes;
}

static int64_t replicated_bytes(const struct hosted_topic *topic)
{
    return topic->replicated_bytes;
}

static void report_bytes(struct page *page, const struct replicas *replicas)
{
    static const struct {
        const char *name;
        const char *help;
        int64_t (*read)(const struct hosted_topic *topic);
    } families[] = {
        {"odradek_topic_produced_bytes_total", "Appended as the leader.", produced_bytes},
        {"odradek_topic_consumed_bytes_total", "Sent to consumers.", consumed_bytes},
        {"odradek_topic_replicated_bytes_total", "Sent to followers.", replicated_bytes},
        {"odradek_topic_stored_bytes", "The size of the topic's logs here.", stored_bytes},
    };
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        page_family(page, families[i].name, families[i].help);
        MAP_EACH (topic, &replicas->topics, struct hosted_topic) {
            page_label(page, "topic", slice_from(topic->name));
            page_sample(page, families[i].read(topic));
        }
    }
}

struct lag {
    int32_t follower;
    int64_t records;
};

typedef VEC(struct lag) lags;

static void add_lag(lags *all, int32_t follower, int64_t records)
{
    VEC_EACH (lag, all) {
        if (lag->follower == follower) {
            lag->records += records;
            return;
        }
    }
    VEC_PUSH(all, (struct lag){follower, records});
}

static void report_lag(struct page *page, const struct hosted_topic *topic)
{
    lags all = {0};
    LED_EACH (partition, topic) {
        const struct leader *leader = &partition->leader;
        for (int32_t i = 0; i < leader->follower_count; i++) {
            const struct follower *follower = &leader->followers[i];
            if (follower->end_offset >= 0)
                add_lag(&all, follower->id, max_i64(leader->end_offset - follower->end_offset, 0));
        }
    }
    VEC_EACH (lag, &all) {
        page_label(page, "topic", slice_from(topic->name));
        page_label_number(page, "follower", lag->follower);
        page_sample(page, lag->records);
    }
    VEC_FREE(&all);
}

static void report_high_watermarks(struct page *page, const struct hosted_topic *topic)
{
    LED_EACH (partition, topic) {
        page_label(page, "topic", slice_from(topic->name));
        page_label_number(page, "partition", partition->key.index);
        page_sample(page, partition->offsets->high_watermark);
    }
}

static void report_open_transaction(struct page *page, const struct hosted_topic *topic)
{
    LED_EACH (partition, topic) {
        struct log_transaction oldest;
        if (!log_oldest_transaction(partition->log, &oldest) || oldest.start_ms < 0)
            continue;
        int64_t age_ms = max_i64(partition->replicas->os->wall_ms - oldest.start_ms, 0);
        page_label(page, "topic", slice_from(topic->name));
        page_label_number(page, "partition", partition->key.index);
        page_sample_seconds(page, age_ms * 1000);
    }
}

void report_partitions(struct page *page, const struct broker *broker)
{
    static const struct {
        const char *name;
        const char *help;
        void (*report)(struct page *page, const struct hosted_topic *topic);
    } families[] = {
        {"odradek_replica_lag_records",
         "How far a follower trails this leader, summed over the topic's partitions.", report_lag},
        {"odradek_partition_high_watermark", "The end of what a led partition has committed.",
         report_high_watermarks},
        {"odradek_open_transaction_age_seconds",
         "The age of a led partition's oldest open transaction, by its first record's timestamp.",
         report_open_transaction},
    };
    report_counts(page, broker->replicas);
    report_offline(page, &broker->metadata);
    report_bytes(page, broker->replicas);
    for (size_t i = 0; i < COUNT_OF(families); i++) {
        page_family(page, families[i].name, families[i].help);
        MAP_EACH (topic, &broker->replicas->topics, struct hosted_topic)
            families[i].report(page, topic);
    }
}
