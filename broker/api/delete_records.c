/* DeleteRecords: raises each log's start offset, and waits until every live replica has too. */
#include "api/handlers.h"
#include "config/topic_name.h"
#include "replica/leading.h"
#include "replica/waiter.h"

enum {
    UP_TO_HIGH_WATERMARK = -1
};

struct cut {
    struct deletion *deletion;
    struct waiter waiter;
    int64_t offset;
    struct delete_records_response_partition *out;
};

struct deletion {
    struct request *request;
    struct cut *cuts;
    size_t cut_count;
    size_t waiting;
    struct timer deadline;
};

static void finish(void *arg)
{
    struct deletion *deletion = arg;
    for (size_t i = 0; i < deletion->cut_count; i++)
        waiter_detach(&deletion->cuts[i].waiter);
    timer_stop(&deletion->deadline);
    request_reply(deletion->request);
}

static bool reached_every_replica(struct cut *cut, const struct partition *partition)
{
    cut->out->low_watermark = leading_low_watermark(partition);
    bool reached = cut->out->low_watermark >= cut->offset;
    cut->out->error_code = reached ? KAFKA_NONE : KAFKA_REQUEST_TIMED_OUT;
    return reached;
}

static void on_partition_event(struct waiter *waiter, unsigned events)
{
    struct cut *cut = CONTAINER_OF(waiter, struct cut, waiter);
    if (events & PARTITION_NEW_ROLE) {
        cut->out->error_code = KAFKA_NOT_LEADER_OR_FOLLOWER;
        cut->out->low_watermark = -1;
    } else if (!reached_every_replica(cut, waiter->partition)) {
        return;
    }
    waiter_detach(waiter);
    if (--cut->deletion->waiting == 0)
        finish(cut->deletion);
}

static enum kafka_error start_cut(struct cut *cut, struct slice topic,
                                  const struct delete_records_request_partition *in)
{
    if (!asker_may(&cut->deletion->request->asker, ACL_DELETE, ACL_TOPIC, topic))
        return KAFKA_TOPIC_AUTHORIZATION_FAILED;
    if (topic_name_is_internal(topic))
        return KAFKA_INVALID_TOPIC_EXCEPTION;
    enum kafka_error error;
    struct partition *partition = replicas_find_leader(cut->deletion->request->broker->replicas,
                                                       topic, in->partition_index, &error);
    if (!partition)
        return error;
    if (!(partition->topic->config->cleanup_policy & CLEANUP_DELETE))
        return KAFKA_POLICY_VIOLATION;
    int64_t high_watermark = partition->offsets->high_watermark;
    cut->offset = in->offset == UP_TO_HIGH_WATERMARK ? high_watermark : in->offset;
    if (cut->offset < 0 || cut->offset > high_watermark)
        return KAFKA_OFFSET_OUT_OF_RANGE;

    log_advance_start(partition->log, cut->offset);
    if (reached_every_replica(cut, partition))
        return KAFKA_NONE;
    cut->waiter = (struct waiter){.interests = PARTITION_COMMITTED, .wake = on_partition_event};
    waiter_attach(&cut->waiter, partition);
    cut->deletion->waiting++;
    return KAFKA_REQUEST_TIMED_OUT;
}

void handle_delete_records(struct broker *broker, struct request *request)
{
    const struct delete_records_request *in = request->body;
    struct delete_records_response *response = request->response;
    struct deletion *deletion = ARENA_NEW(&request->arena, struct deletion, 1);
    deletion->request = request;
    WIRE_EACH (topic, in, topics)
        deletion->cut_count += (size_t)topic->partitions_count;
    struct cut *cut = deletion->cuts = ARENA_NEW(&request->arena, struct cut, deletion->cut_count);

    struct delete_records_response_topic *out_topic = WIRE_ARRAY(
        &request->arena, response, topics, delete_records_response_topic, in->topics_count);
    WIRE_EACH (topic, in, topics) {
        out_topic->name = topic->name;
        struct delete_records_response_partition *out =
            WIRE_ARRAY(&request->arena, out_topic, partitions, delete_records_response_partition,
                       topic->partitions_count);
        WIRE_EACH (partition, topic, partitions) {
            *cut = (struct cut){.deletion = deletion, .out = out};
            out->partition_index = partition->partition_index;
            out->low_watermark = -1;
            out->error_code = start_cut(cut++, topic->name, partition);
            out++;
        }
        out_topic++;
    }

    if (!deletion->waiting) {
        finish(deletion);
        return;
    }
    timer_init(&deletion->deadline, broker->os, finish, deletion);
    timer_start(&deletion->deadline, max_i64(in->timeout_ms, 0));
}
