#include "tools/cluster/offsets.h"

#include "tools/cluster/brokers.h"
#include "wire/readers.h"

enum {
    LIST_OFFSETS_VERSION = 5
};

struct question {
    const struct seen_topic *topic;
    enum offset_kind kind;
    bool only_leaders;
    int64_t *offsets;
};

static void take_answers(const struct question *question,
                         const struct list_offsets_response *response)
{
    WIRE_EACH (topic, response, topics) {
        WIRE_EACH (answer, topic, partitions) {
            if (!answer->error_code &&
                (size_t)answer->partition_index < question->topic->partitions.count)
                question->offsets[answer->partition_index] = answer->offset;
        }
    }
}

static void ask(struct cli *cli, const struct question *question, int32_t broker_id)
{
    const struct seen_topic *topic = question->topic;
    struct arena arena = {0};
    struct list_offsets_request_topic asked = {
        slice_from(topic->name),
        .partitions =
            ARENA_NEW(&arena, struct list_offsets_request_partition, topic->partitions.count)};
    VEC_EACH (partition, &topic->partitions) {
        if (question->only_leaders ? partition->leader == broker_id
                                   : ids_contain(partition->assignment.replicas, broker_id))
            asked.partitions[asked.partitions_count++] = (struct list_offsets_request_partition){
                .partition_index = (int32_t)(partition - topic->partitions.items),
                .current_leader_epoch = -1,
                .timestamp = question->kind == LOG_START ? EARLIEST_TIMESTAMP : LATEST_TIMESTAMP};
    }
    bool as_consumer = question->only_leaders && question->kind != LOG_END;
    struct list_offsets_request request = {as_consumer ? CONSUMER_REPLICA_ID : DEBUGGING_REPLICA_ID,
                                           .topics = &asked, .topics_count = 1};
    struct call call = {broker_id, API_LIST_OFFSETS, LIST_OFFSETS_VERSION, &request,
                        .arena = &arena};
    struct problem problem;
    const struct list_offsets_response *response =
        asked.partitions_count ? brokers_try_call(cli, call, &problem) : NULL;
    if (response)
        take_answers(question, response);
    arena_free(&arena);
}

int64_t *offsets_unknown(struct arena *arena, size_t count)
{
    int64_t *offsets = ARENA_NEW(arena, int64_t, count);
    for (size_t i = 0; i < count; i++)
        offsets[i] = UNKNOWN;
    return offsets;
}

static struct question question_about(struct cli *cli, const struct seen_topic *topic,
                                      enum offset_kind kind, bool only_leaders)
{
    return (struct question){topic, kind, only_leaders,
                             offsets_unknown(&cli->arena, topic->partitions.count)};
}

int64_t *offsets_of_broker(struct cli *cli, const struct picture *picture,
                           const struct seen_topic *topic, int32_t broker_id, enum offset_kind kind)
{
    struct question question = question_about(cli, topic, kind, kind == HIGH_WATERMARK);
    if (picture_broker(picture, broker_id))
        ask(cli, &question, broker_id);
    return question.offsets;
}

int64_t *offsets_of_leaders(struct cli *cli, const struct picture *picture,
                            const struct seen_topic *topic, enum offset_kind kind)
{
    struct question question = question_about(cli, topic, kind, true);
    VEC_EACH (broker, &picture->brokers)
        ask(cli, &question, broker->id);
    return question.offsets;
}
