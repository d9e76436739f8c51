/* ListOffsets and OffsetForLeaderEpoch: where in a log a time or an epoch lies. */
#include <errno.h>

#include "api/handlers.h"
#include "replica/reader.h"

enum {
    FIRST_VERSION_WITH_OFFSET_NOT_AVAILABLE = 5,
    OLD_STYLE_OFFSET_LIMIT = 1024,
    /* Version 0 may name a partition again and again. Past this, each gets one offset. */
    OLD_STYLE_REPLY_BYTES = 64 << 20,
};

struct listing {
    struct request *request;
    size_t unanswered;
};

struct search {
    struct listing *listing;
    struct list_offsets_response_partition *out;
    int64_t limit_offset;
    enum kafka_error error_if_none;
};

static void count_answer(struct listing *listing)
{
    if (--listing->unanswered == 0)
        request_reply(listing->request);
}

static void on_found(void *arg, int err, struct timestamp_hit hit)
{
    struct search *search = arg;
    struct list_offsets_response_partition *out = search->out;
    if (err) {
        out->error_code = err == -EAGAIN || err == -ECANCELED ? KAFKA_NOT_LEADER_OR_FOLLOWER
                                                              : KAFKA_STORAGE_ERROR;
    } else if (hit.offset >= 0 && hit.offset < search->limit_offset) {
        out->offset = hit.offset;
        out->timestamp = hit.timestamp;
        out->leader_epoch = hit.leader_epoch;
    } else {
        out->error_code = search->error_if_none;
    }
    count_answer(search->listing);
}

static bool is_consumer(const struct request *request)
{
    const struct list_offsets_request *in = request->body;
    return in->replica_id == CONSUMER_REPLICA_ID;
}

/* A new leader's high watermark may be behind what its predecessor has shown (KIP-207). */
static enum kafka_error check_end_is_known(const struct request *request,
                                           const struct partition *partition)
{
    if (!is_consumer(request) ||
        partition->offsets->high_watermark >= partition->leader.epoch_start_offset)
        return KAFKA_NONE;
    return request->version >= FIRST_VERSION_WITH_OFFSET_NOT_AVAILABLE ? KAFKA_OFFSET_NOT_AVAILABLE
                                                                       : KAFKA_LEADER_NOT_AVAILABLE;
}

static int64_t visible_end(const struct request *request, const struct partition *partition)
{
    const struct list_offsets_request *in = request->body;
    if (!is_consumer(request))
        return partition->offsets->end;
    return in->isolation_level == ISOLATION_READ_COMMITTED ? partition->offsets->last_stable
                                                           : partition->offsets->high_watermark;
}

static void list_old_style(struct request *request, const struct partition *partition,
                           const struct list_offsets_request_partition *in,
                           struct list_offsets_response_partition *out)
{
    int64_t offsets[OLD_STYLE_OFFSET_LIMIT];
    size_t most = request->arena.heap_bytes < OLD_STYLE_REPLY_BYTES ? COUNT_OF(offsets) : 1;
    size_t count = log_offsets_before(partition->log, in->timestamp, offsets,
                                      min_size((size_t)max_i64(in->max_num_offsets, 0), most));
    int64_t end = visible_end(request, partition);
    out->old_style_offsets = ARENA_NEW(&request->arena, int64_t, count);
    for (size_t i = 0; i < count; i++) {
        int64_t offset = min_i64(offsets[i], end);
        if (i == 0 || offset != out->old_style_offsets[out->old_style_offsets_count - 1])
            out->old_style_offsets[out->old_style_offsets_count++] = offset;
    }
}

static void look_up(struct listing *listing, const struct partition *partition, int64_t timestamp,
                    struct list_offsets_response_partition *out)
{
    struct request *request = listing->request;
    enum kafka_error end_error = check_end_is_known(request, partition);
    if (timestamp == EARLIEST_TIMESTAMP || timestamp == EARLIEST_LOCAL_TIMESTAMP) {
        out->offset = partition->offsets->start;
        out->leader_epoch = out->offset < partition->offsets->next
                                ? log_epoch_at(partition->log, out->offset)
                                : log_latest_epoch(partition->log);
    } else if (timestamp == LATEST_TIMESTAMP && end_error) {
        out->error_code = end_error;
    } else if (timestamp == LATEST_TIMESTAMP) {
        out->offset = visible_end(request, partition);
        out->leader_epoch = partition->leader_epoch;
    } else if (timestamp != LATEST_TIERED_TIMESTAMP) {
        struct search *search = ARENA_NEW(&request->arena, struct search, 1);
        *search = (struct search){listing, out, visible_end(request, partition), end_error};
        listing->unanswered++;
        log_find_timestamp(partition->log, timestamp, on_found, search);
    }
}

static bool version_knows_timestamp(int16_t version, int64_t timestamp)
{
    /* Versions 7, 8 and 9 each added one. */
    return timestamp >= EARLIEST_TIMESTAMP ||
           (timestamp >= LATEST_TIERED_TIMESTAMP && version >= 4 - timestamp);
}

static void list_partition(struct listing *listing, struct slice topic,
                           const struct list_offsets_request_partition *in,
                           struct list_offsets_response_partition *out)
{
    struct request *request = listing->request;
    const struct list_offsets_request *body = request->body;
    if (!version_knows_timestamp(request->version, in->timestamp)) {
        out->error_code = KAFKA_UNSUPPORTED_VERSION;
        return;
    }
    enum kafka_error error;
    struct partition *partition =
        replicas_find(request->broker->replicas, topic, in->partition_index, &error);
    if (partition)
        error = partition_check_epoch(partition, in->current_leader_epoch);
    if (!error && partition && partition->role != ROLE_LEADER &&
        body->replica_id != DEBUGGING_REPLICA_ID)
        error = KAFKA_NOT_LEADER_OR_FOLLOWER;

    if (error || !partition)
        out->error_code = error;
    else if (request->version == 0)
        list_old_style(request, partition, in, out);
    else
        look_up(listing, partition, in->timestamp, out);
}

/* From version 1, every mention of a partition that is named twice is refused. */
static void refuse_repeats(struct request *request)
{
    struct list_offsets_response *response = request->response;
    struct map seen = {0};
    WIRE_EACH (topic, response, topics) {
        struct slice name = {topic->name.data, min_size(topic->name.len, UINT8_MAX)};
        WIRE_EACH (out, topic, partitions) {
            if (out->error_code == KAFKA_TOPIC_AUTHORIZATION_FAILED)
                continue;
            struct slice key =
                arena_printf(&request->arena, "%d %.*s", out->partition_index, SLICE_ARGS(name));
            struct list_offsets_response_partition *first = map_get(&seen, key);
            if (first)
                first->error_code = out->error_code = KAFKA_INVALID_REQUEST;
            else
                map_add(&seen, key, out);
        }
    }
    map_free(&seen);
}

void handle_list_offsets(UNUSED struct broker *broker, struct request *request)
{
    const struct list_offsets_request *in = request->body;
    struct list_offsets_response *response = request->response;
    WIRE_ARRAY(&request->arena, response, topics, list_offsets_response_topic, in->topics_count);
    for (int32_t t = 0; t < in->topics_count; t++) {
        struct list_offsets_response_topic *topic = &response->topics[t];
        topic->name = in->topics[t].name;
        WIRE_ARRAY(&request->arena, topic, partitions, list_offsets_response_partition,
                   in->topics[t].partitions_count);
        enum kafka_error denial = asker_need(&request->asker, ACL_DESCRIBE, ACL_TOPIC, topic->name);
        for (int32_t p = 0; p < topic->partitions_count; p++) {
            topic->partitions[p].partition_index = in->topics[t].partitions[p].partition_index;
            topic->partitions[p].error_code = denial;
        }
    }
    if (request->version > 0)
        refuse_repeats(request);

    struct listing *listing = ARENA_NEW(&request->arena, struct listing, 1);
    *listing = (struct listing){.request = request, .unanswered = 1};
    for (int32_t t = 0; t < in->topics_count; t++)
        for (int32_t p = 0; p < in->topics[t].partitions_count; p++)
            if (!response->topics[t].partitions[p].error_code)
                list_partition(listing, in->topics[t].name, &in->topics[t].partitions[p],
                               &response->topics[t].partitions[p]);
    count_answer(listing);
}

static enum kafka_error find_epoch_end(struct replicas *replicas, struct slice topic,
                                       const struct offset_for_leader_epoch_request_partition *in,
                                       struct offset_for_leader_epoch_response_partition *out)
{
    enum kafka_error error;
    struct partition *partition = replicas_find(replicas, topic, in->partition, &error);
    if (!partition)
        return error;
    error = partition_check_epoch(partition, in->current_leader_epoch);
    if (error)
        return error;
    if (partition->role != ROLE_LEADER)
        return KAFKA_NOT_LEADER_OR_FOLLOWER;
    struct epoch_end end = log_epoch_end(partition->log, in->leader_epoch);
    out->leader_epoch = end.epoch;
    out->end_offset = end.end_offset;
    return KAFKA_NONE;
}

void handle_offset_for_leader_epoch(struct broker *broker, struct request *request)
{
    const struct offset_for_leader_epoch_request *in = request->body;
    struct offset_for_leader_epoch_response *response = request->response;
    struct offset_for_leader_epoch_response_topic *out_topic =
        WIRE_ARRAY(&request->arena, response, topics, offset_for_leader_epoch_response_topic,
                   in->topics_count);
    bool is_broker = asker_could_on_cluster(&request->asker, ACL_CLUSTER_ACTION);
    WIRE_EACH (topic, in, topics) {
        enum kafka_error denial =
            is_broker ? KAFKA_NONE
                      : asker_need(&request->asker, ACL_DESCRIBE, ACL_TOPIC, topic->topic);
        out_topic->topic = topic->topic;
        struct offset_for_leader_epoch_response_partition *out =
            WIRE_ARRAY(&request->arena, out_topic, partitions,
                       offset_for_leader_epoch_response_partition, topic->partitions_count);
        WIRE_EACH (partition, topic, partitions) {
            out->partition = partition->partition;
            out->error_code =
                denial ? denial : find_epoch_end(broker->replicas, topic->topic, partition, out);
            out++;
        }
        out_topic++;
    }
    request_reply(request);
}
