/* WriteTxnMarkers: a coordinator ends transactions in the partitions that this broker leads. */
#include "api/handlers.h"
#include "config/config.h"
#include "config/topic_name.h"
#include "group/groups.h"
#include "replica/commit.h"
#include "txn/verifier.h"
#include "wire/marker.h"

struct marker_writes {
    struct request *request;
    size_t unanswered;
};

struct marker_write {
    struct commit_wait wait;
    struct marker_writes *all;
    struct write_txn_markers_response_partition *out;
};

static void count_answer(struct marker_writes *all)
{
    if (--all->unanswered == 0)
        request_reply(all->request);
}

static void on_commit(struct commit_wait *wait, enum kafka_error error)
{
    struct marker_write *write = CONTAINER_OF(wait, struct marker_write, wait);
    write->out->error_code = error;
    count_answer(write->all);
}

static enum kafka_error write_marker(struct marker_writes *all, const struct marker *marker,
                                     struct slice topic,
                                     struct write_txn_markers_response_partition *out)
{
    struct broker *broker = all->request->broker;
    enum kafka_error error;
    struct partition *partition =
        replicas_find_leader(broker->replicas, topic, out->partition_index, &error);
    if (!partition)
        return error;
    if (marker->producer_id < 0 || marker->producer_epoch < 0)
        return KAFKA_INVALID_PRODUCER_EPOCH;

    struct batch batch = marker_build(marker, broker->os->wall_ms);
    struct log_appended appended;
    error = partition_append(partition, batch, ACKS_ALL, APPEND_FROM_COORDINATOR, &appended);
    blob_unref(batch.owner);
    if (error)
        return error;
    verifier_on_marker(broker->verifier, topic, out->partition_index, marker->producer_id);
    if (slice_is(topic, OFFSETS_TOPIC))
        groups_on_marker(broker->groups, out->partition_index, marker->producer_id, marker->commits,
                         appended.end_offset);

    /* An answer must come before the coordinator, with the same timeout, gives the request up. */
    struct marker_write *write = ARENA_NEW(&all->request->arena, struct marker_write, 1);
    commit_wait_start(&write->wait, partition, appended.end_offset, ACKS_ALL,
                      broker->config->request_timeout_ms / 2, on_commit);
    write->all = all;
    write->out = out;
    all->unanswered++;
    return KAFKA_NONE;
}

static void write_markers(struct marker_writes *all,
                          const struct write_txn_markers_request_marker *in,
                          struct write_txn_markers_response_marker *result)
{
    struct arena *arena = &all->request->arena;
    struct marker marker = {.producer_id = in->producer_id,
                            .producer_epoch = in->producer_epoch,
                            .coordinator_epoch = in->coordinator_epoch,
                            .commits = in->transaction_result};
    result->producer_id = in->producer_id;
    struct write_txn_markers_response_topic *out_topic =
        WIRE_ARRAY(arena, result, topics, write_txn_markers_response_topic, in->topics_count);
    WIRE_EACH (topic, in, topics) {
        out_topic->name = topic->name;
        struct write_txn_markers_response_partition *out =
            WIRE_ARRAY(arena, out_topic, partitions, write_txn_markers_response_partition,
                       topic->partition_indexes_count);
        WIRE_EACH (index, topic, partition_indexes) {
            out->partition_index = *index;
            out->error_code = write_marker(all, &marker, topic->name, out);
            out++;
        }
        out_topic++;
    }
}

void handle_write_txn_markers(UNUSED struct broker *broker, struct request *request)
{
    /* Its retry may have been served already, and a second marker could end the next transaction
     * in this partition alone. */
    if (request_is_superseded(request)) {
        request_disconnect(request, "its coordinator has since sent markers on a newer connection");
        return;
    }
    const struct write_txn_markers_request *in = request->body;
    struct write_txn_markers_response *response = request->response;
    struct write_txn_markers_response_marker *result = WIRE_ARRAY(
        &request->arena, response, markers, write_txn_markers_response_marker, in->markers_count);
    struct marker_writes *all = ARENA_NEW(&request->arena, struct marker_writes, 1);
    *all = (struct marker_writes){.request = request, .unanswered = 1};
    WIRE_EACH (marker, in, markers)
        write_markers(all, marker, result++);
    count_answer(all);
}
