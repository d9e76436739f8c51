#include "api/guards.h"

#include "api/fetch.h"
#include "api/table.h"

enum {
    FIRST_ADD_PARTITIONS_FOR_BROKERS = 4
};

bool guard_anyone(UNUSED struct request *request)
{
    return true;
}

bool guard_each_item(UNUSED struct request *request)
{
    return true;
}

/* Each need_ gives the error for lacking the right, or KAFKA_NONE. */

static enum kafka_error need_cluster(const struct request *request, enum acl_operation operation)
{
    return asker_need(&request->asker, operation, ACL_CLUSTER, SLICE(ACL_CLUSTER_NAME));
}

static enum kafka_error need_group(const struct request *request, enum acl_operation operation,
                                   struct slice id)
{
    return asker_need(&request->asker, operation, ACL_GROUP, id);
}

static enum kafka_error need_transaction(const struct request *request, struct slice id)
{
    return asker_need(&request->asker, ACL_WRITE, ACL_TRANSACTIONAL_ID, id);
}

static enum kafka_error need_transaction_and_group(const struct request *request,
                                                   struct slice transactional_id,
                                                   struct slice group_id)
{
    enum kafka_error error = need_transaction(request, transactional_id);
    return error ? error : need_group(request, ACL_READ, group_id);
}

/* Defines guard_API. need, which may use in, gives the error. If there is one, the statements of
 * refusal put it in out, and that is the reply. */
#define GUARD(api, need, refusal)                              \
    bool guard_##api(struct request *request)                  \
    {                                                          \
        UNUSED const struct api##_request *in = request->body; \
        struct api##_response *out = request->response;        \
        enum kafka_error error = (need);                       \
        if (!error)                                            \
            return true;                                       \
        refusal;                                               \
        request_reply(request);                                \
        return false;                                          \
    }

#define CODE(part) ((part)->error_code = error)
#define CODE_AND_TEXT(part) (CODE(part), (part)->error_message = SLICE(ACL_DENIED_TEXT))

/* Gives to->list an element of the type for each one of from->source, and runs the statement that
 * follows with asked and answer at each pair. */
#define MIRROR(asked, from, source, answer, to, list, type)                                   \
    for (struct type *answer =                                                                \
             WIRE_ARRAY(&request->arena, to, list, type, max_i64((from)->source##_count, 0)); \
         answer; answer = NULL)                                                               \
        for (const typeof(*(from)->source) *asked = (from)->source;                           \
             answer - (to)->list < (to)->list##_count; asked++, answer++)

/* Between brokers. */

bool request_is_between_brokers(const struct request *request)
{
    switch (request->api->key) {
    case API_LEADER_AND_ISR:
    case API_STOP_REPLICA:
    case API_UPDATE_METADATA:
    case API_CONTROLLED_SHUTDOWN:
    case API_ALTER_PARTITION:
    case API_ALLOCATE_PRODUCER_IDS:
    case API_WRITE_TXN_MARKERS:
        return true;
    case API_FETCH:
        return fetch_replica_id(request) >= 0;
    case API_ADD_PARTITIONS_TO_TXN:
        return request->version >= FIRST_ADD_PARTITIONS_FOR_BROKERS;
    default:
        return false;
    }
}

GUARD(leader_and_isr, need_cluster(request, ACL_CLUSTER_ACTION), CODE(out))
GUARD(stop_replica, need_cluster(request, ACL_CLUSTER_ACTION), CODE(out))
GUARD(update_metadata, need_cluster(request, ACL_CLUSTER_ACTION), CODE(out))
GUARD(controlled_shutdown, need_cluster(request, ACL_CLUSTER_ACTION), CODE(out))
GUARD(alter_partition, need_cluster(request, ACL_CLUSTER_ACTION), CODE(out))
GUARD(allocate_producer_ids, need_cluster(request, ACL_CLUSTER_ACTION), CODE(out))

static void refuse_markers(struct request *request, const struct write_txn_markers_request *in,
                           struct write_txn_markers_response *out, enum kafka_error error)
{
    MIRROR (marker, in, markers, result, out, markers, write_txn_markers_response_marker) {
        result->producer_id = marker->producer_id;
        MIRROR (topic, marker, topics, named, result, topics, write_txn_markers_response_topic) {
            named->name = topic->name;
            MIRROR (index, topic, partition_indexes, part, named, partitions,
                    write_txn_markers_response_partition) {
                part->partition_index = *index;
                CODE(part);
            }
        }
    }
}

/* An administrator aborts a hanging transaction with it. */
GUARD(write_txn_markers,
      asker_could_on_cluster(&request->asker, ACL_ALTER)
          ? KAFKA_NONE
          : need_cluster(request, ACL_CLUSTER_ACTION),
      refuse_markers(request, in, out, error))

static void refuse_follower(struct request *request, const struct fetch_request *in,
                            struct fetch_response *out)
{
    if (!fetch_is_full(in)) {
        out->error_code = KAFKA_FETCH_SESSION_ID_NOT_FOUND;
        return;
    }
    MIRROR (topic, in, topics, named, out, responses, fetch_response_topic) {
        named->topic = topic->topic;
        named->topic_id = topic->topic_id;
        MIRROR (partition, topic, partitions, part, named, partitions, fetch_response_partition) {
            part->partition_index = partition->partition;
            part->error_code = KAFKA_TOPIC_AUTHORIZATION_FAILED;
            part->high_watermark = -1;
            part->records.bytes = SLICE("");
        }
    }
}

/* A follower's fetch moves the high watermark, and may take another's session. */
GUARD(fetch, fetch_replica_id(request) < 0 ? KAFKA_NONE : need_cluster(request, ACL_CLUSTER_ACTION),
      refuse_follower(request, in, out))

/* Administering the cluster. */

static void refuse_elections(struct request *request, const struct elect_leaders_request *in,
                             struct elect_leaders_response *out, enum kafka_error error)
{
    CODE(out);
    MIRROR (topic, in, topic_partitions, named, out, replica_election_results,
            elect_leaders_response_topic) {
        named->topic = topic->topic;
        MIRROR (index, topic, partitions, part, named, partition_result,
                elect_leaders_response_partition) {
            part->partition_id = *index;
            CODE_AND_TEXT(part);
        }
    }
}

static void refuse_reassignments(struct request *request,
                                 const struct alter_partition_reassignments_request *in,
                                 struct alter_partition_reassignments_response *out,
                                 enum kafka_error error)
{
    CODE_AND_TEXT(out);
    MIRROR (topic, in, topics, named, out, responses,
            alter_partition_reassignments_response_topic) {
        named->name = topic->name;
        MIRROR (partition, topic, partitions, part, named, partitions,
                alter_partition_reassignments_response_partition) {
            part->partition_index = partition->partition_index;
            CODE_AND_TEXT(part);
        }
    }
}

static void refuse_moves(struct request *request, const struct alter_replica_log_dirs_request *in,
                         struct alter_replica_log_dirs_response *out, enum kafka_error error)
{
    size_t topic_count = 0;
    WIRE_EACH (dir, in, dirs)
        topic_count += (size_t)dir->topics_count;
    struct alter_replica_log_dirs_response_topic *named = WIRE_ARRAY(
        &request->arena, out, results, alter_replica_log_dirs_response_topic, topic_count);
    WIRE_EACH (dir, in, dirs) {
        WIRE_EACH (topic, dir, topics) {
            named->topic_name = topic->name;
            MIRROR (index, topic, partitions, part, named, partitions,
                    alter_replica_log_dirs_response_partition) {
                part->partition_index = *index;
                CODE(part);
            }
            named++;
        }
    }
}

GUARD(elect_leaders, need_cluster(request, ACL_ALTER), refuse_elections(request, in, out, error))
GUARD(alter_partition_reassignments, need_cluster(request, ACL_ALTER),
      refuse_reassignments(request, in, out, error))
GUARD(list_partition_reassignments, need_cluster(request, ACL_DESCRIBE), CODE_AND_TEXT(out))
GUARD(describe_log_dirs, need_cluster(request, ACL_DESCRIBE), CODE(out))
GUARD(alter_replica_log_dirs, need_cluster(request, ACL_ALTER),
      refuse_moves(request, in, out, error))
GUARD(describe_acls, need_cluster(request, ACL_DESCRIBE), CODE_AND_TEXT(out))
GUARD(create_acls, need_cluster(request, ACL_ALTER),
      MIRROR (acl, in, creations, result, out, results, create_acls_response_result)
          CODE_AND_TEXT(result))
GUARD(delete_acls, need_cluster(request, ACL_ALTER),
      MIRROR (filter, in, filters, result, out, filter_results, delete_acls_response_filter_result)
          CODE_AND_TEXT(result))

static void refuse_user(struct alter_user_scram_credentials_response *out, struct map *seen,
                        struct slice name, enum kafka_error error)
{
    if (map_get(seen, name))
        return;
    struct alter_user_scram_credentials_response_result *result =
        &out->results[out->results_count++];
    map_add(seen, name, result);
    result->user = name;
    CODE_AND_TEXT(result);
}

static void refuse_users(struct request *request,
                         const struct alter_user_scram_credentials_request *in,
                         struct alter_user_scram_credentials_response *out, enum kafka_error error)
{
    WIRE_ARRAY(&request->arena, out, results, alter_user_scram_credentials_response_result,
               (size_t)in->deletions_count + (size_t)in->upsertions_count);
    out->results_count = 0;
    struct map seen = {0};
    WIRE_EACH (deletion, in, deletions)
        refuse_user(out, &seen, deletion->name, error);
    WIRE_EACH (upsertion, in, upsertions)
        refuse_user(out, &seen, upsertion->name, error);
    map_free(&seen);
}

GUARD(describe_user_scram_credentials, need_cluster(request, ACL_DESCRIBE), CODE_AND_TEXT(out))
GUARD(alter_user_scram_credentials, need_cluster(request, ACL_ALTER),
      refuse_users(request, in, out, error))

static void refuse_quotas(struct request *request, const struct alter_client_quotas_request *in,
                          struct alter_client_quotas_response *out, enum kafka_error error)
{
    MIRROR (entry, in, entries, result, out, entries, alter_client_quotas_response_entry) {
        CODE_AND_TEXT(result);
        MIRROR (part, entry, entity, echo, result, entity, alter_client_quotas_response_entity)
            *echo =
                (struct alter_client_quotas_response_entity){part->entity_type, part->entity_name};
    }
}

GUARD(describe_client_quotas, need_cluster(request, ACL_DESCRIBE_CONFIGS),
      (CODE_AND_TEXT(out), out->entries_count = -1))
GUARD(alter_client_quotas, need_cluster(request, ACL_ALTER_CONFIGS),
      refuse_quotas(request, in, out, error))

/* Groups. */

/* For OffsetCommit and TxnOffsetCommit, which are laid out alike. */
#define REFUSE_COMMIT(api)                                                                         \
    MIRROR (topic, in, topics, named, out, topics, api##_response_topic) {                         \
        named->name = topic->name;                                                                 \
        MIRROR (partition, topic, partitions, part, named, partitions, api##_response_partition) { \
            part->partition_index = partition->partition_index;                                    \
            CODE(part);                                                                            \
        }                                                                                          \
    }

GUARD(join_group, need_group(request, ACL_READ, in->group_id),
      (CODE(out), out->protocol_name = SLICE_NULL))
GUARD(sync_group, need_group(request, ACL_READ, in->group_id), CODE(out))
GUARD(heartbeat, need_group(request, ACL_READ, in->group_id), CODE(out))
GUARD(leave_group, need_group(request, ACL_READ, in->group_id), CODE(out))
GUARD(offset_commit, need_group(request, ACL_READ, in->group_id), REFUSE_COMMIT(offset_commit))
GUARD(offset_delete, need_group(request, ACL_DELETE, in->group_id), CODE(out))

/* Producers and transactions. */

static enum kafka_error need_producer_id(const struct request *request,
                                         struct slice transactional_id)
{
    if (transactional_id.data)
        return need_transaction(request, transactional_id);
    if (asker_could_on_cluster(&request->asker, ACL_IDEMPOTENT_WRITE) ||
        asker_could_on_some(&request->asker, ACL_WRITE, ACL_TOPIC))
        return KAFKA_NONE;
    return need_cluster(request, ACL_IDEMPOTENT_WRITE);
}

static void refuse_additions(struct request *request,
                             const struct add_partitions_to_txn_request *in,
                             struct add_partitions_to_txn_response *out, enum kafka_error error)
{
    CODE(out);
    MIRROR (topic, in, v3_and_below_topics, named, out, results_by_topic_v3_and_below,
            add_partitions_to_txn_response_topic) {
        named->name = topic->name;
        MIRROR (index, topic, partitions, part, named, results_by_partition,
                add_partitions_to_txn_response_partition) {
            part->partition_index = *index;
            part->partition_error_code = error;
        }
    }
}

GUARD(init_producer_id, need_producer_id(request, in->transactional_id),
      (CODE(out), out->producer_epoch = -1))
GUARD(add_partitions_to_txn,
      request->version >= FIRST_ADD_PARTITIONS_FOR_BROKERS
          ? need_cluster(request, ACL_CLUSTER_ACTION)
          : need_transaction(request, in->v3_and_below_transactional_id),
      refuse_additions(request, in, out, error))
GUARD(add_offsets_to_txn, need_transaction_and_group(request, in->transactional_id, in->group_id),
      CODE(out))
GUARD(txn_offset_commit, need_transaction_and_group(request, in->transactional_id, in->group_id),
      REFUSE_COMMIT(txn_offset_commit))
GUARD(end_txn, need_transaction(request, in->transactional_id), CODE(out))
