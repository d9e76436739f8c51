/* TxnOffsetCommit, which is served as an OffsetCommit whose records belong to a transaction. */
#include "group/commit_offsets.h"
#include "group/journal.h"

enum {
    FIRST_VERSION_TO_KNOW_OF_LOADING = 2,
    FIRST_VERSION_TO_KNOW_OF_ABORTABLE = 4,
    PLAIN_VERSION = 8,
};

/* Lives in the outer call's arena. */
struct translation {
    struct group_call *outer;
    struct group_call inner;
    struct offset_commit_request request;
    struct offset_commit_response response;
};

static void translate_request(const struct txn_offset_commit_request *in, struct arena *arena,
                              struct offset_commit_request *out)
{
    offset_commit_request_init(out);
    out->group_id = in->group_id;
    out->generation_id_or_member_epoch = in->generation_id;
    out->member_id = in->member_id;
    out->group_instance_id = in->group_instance_id;
    struct offset_commit_request_topic *copy =
        WIRE_ARRAY(arena, out, topics, offset_commit_request_topic, in->topics_count);
    WIRE_EACH (topic, in, topics) {
        copy->name = topic->name;
        struct offset_commit_request_partition *plain = WIRE_ARRAY(
            arena, copy, partitions, offset_commit_request_partition, topic->partitions_count);
        WIRE_EACH (partition, topic, partitions) {
            plain->partition_index = partition->partition_index;
            plain->committed_offset = partition->committed_offset;
            plain->committed_leader_epoch = partition->committed_leader_epoch;
            plain->committed_metadata = partition->committed_metadata;
            plain++;
        }
        copy++;
    }
}

static enum kafka_error error_at(int16_t version, enum kafka_error error)
{
    if (error == KAFKA_COORDINATOR_LOAD_IN_PROGRESS && version < FIRST_VERSION_TO_KNOW_OF_LOADING)
        return KAFKA_COORDINATOR_NOT_AVAILABLE;
    if (error == KAFKA_TRANSACTION_ABORTABLE && version < FIRST_VERSION_TO_KNOW_OF_ABORTABLE)
        return KAFKA_INVALID_TXN_STATE;
    return error == KAFKA_NOT_LEADER_OR_FOLLOWER ? KAFKA_NOT_COORDINATOR : error;
}

static void translate_response(struct group_call *inner)
{
    const struct translation *translation = CONTAINER_OF(inner, struct translation, inner);
    const struct offset_commit_response *plain = &translation->response;
    struct group_call *call = translation->outer;
    struct txn_offset_commit_response *out = call->response;
    struct txn_offset_commit_response_topic *copy =
        WIRE_ARRAY(call->arena, out, topics, txn_offset_commit_response_topic, plain->topics_count);
    WIRE_EACH (topic, plain, topics) {
        copy->name = topic->name;
        struct txn_offset_commit_response_partition *result =
            WIRE_ARRAY(call->arena, copy, partitions, txn_offset_commit_response_partition,
                       topic->partitions_count);
        WIRE_EACH (partition, topic, partitions) {
            result->partition_index = partition->partition_index;
            result->error_code = error_at(call->version, partition->error_code);
            result++;
        }
        copy++;
    }
    call->done(call);
}

enum kafka_error groups_locate(struct groups *groups, struct slice group_id, int32_t *index)
{
    enum kafka_error error = KAFKA_INVALID_GROUP_ID;
    const struct shard *shard = group_id.len ? shard_for(groups, group_id, &error) : NULL;
    *index = shard ? shard->index : -1;
    return error;
}

void groups_commit_in_transaction(struct groups *groups, struct group_call *call,
                                  enum kafka_error refusal)
{
    struct translation *translation = ARENA_NEW(call->arena, struct translation, 1);
    translate_request(call->request, call->arena, &translation->request);
    translation->outer = call;
    translation->inner = (struct group_call){
        .version = PLAIN_VERSION,
        .asker = call->asker,
        .request = &translation->request,
        .response = &translation->response,
        .arena = call->arena,
        .done = translate_response,
    };
    commit_offsets(groups, &translation->inner, call->request, refusal);
}

void groups_on_marker(struct groups *groups, int32_t partition_index, int64_t producer_id,
                      bool committed, int64_t end_offset)
{
    struct shard *shard = map_get(&groups->shards, SLICE_OF(partition_index));
    if (shard)
        journal_add_marker(shard, producer_id, committed, end_offset);
}
