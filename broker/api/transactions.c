/* The requests that a transaction coordinator serves, but for InitProducerId. */
#include "api/guards.h"
#include "api/handlers.h"
#include "config/config.h"
#include "config/topic_name.h"
#include "group/java_text.h"
#include "txn/txns.h"

enum {
    FIRST_VERSION_WITH_PRODUCER_FENCED = 2,
    /* A short request can name a transaction of many partitions again and again. */
    DESCRIPTIONS_LIMIT_BYTES = 32 << 20,
};

static int16_t error_for_version(const struct request *request, enum kafka_error error)
{
    return (int16_t)(error == KAFKA_PRODUCER_FENCED &&
                             request->version < FIRST_VERSION_WITH_PRODUCER_FENCED
                         ? KAFKA_INVALID_PRODUCER_EPOCH
                         : error);
}

/* A request whose answer is one error code. */
struct simple_call {
    struct txn_call call;
    struct request *request;
    int16_t *error_code;
    struct txn_partition partition;
};

static void on_simple_call_done(struct txn_call *call)
{
    struct simple_call *simple = CONTAINER_OF(call, struct simple_call, call);
    *simple->error_code = error_for_version(simple->request, call->error);
    request_reply(simple->request);
}

static struct simple_call *new_simple_call(struct request *request, struct slice transactional_id,
                                           struct txn_command command, int16_t *error_code)
{
    struct simple_call *simple = ARENA_NEW(&request->arena, struct simple_call, 1);
    simple->call = (struct txn_call){
        .transactional_id = transactional_id, .command = command, .done = on_simple_call_done};
    simple->request = request;
    simple->error_code = error_code;
    /* A client that has gone will retry, and this copy must not take effect after that one. */
    request->hurry = txns_give_up;
    request->hurry_arg = &simple->call;
    return simple;
}

void handle_end_txn(struct broker *broker, struct request *request)
{
    const struct end_txn_request *in = request->body;
    struct end_txn_response *out = request->response;
    struct txn_command command = {.kind = TXN_END,
                                  .producer_id = in->producer_id,
                                  .producer_epoch = in->producer_epoch,
                                  .commits = in->committed};
    txns_submit(broker->txns,
                &new_simple_call(request, in->transactional_id, command, &out->error_code)->call);
}

void handle_add_offsets_to_txn(struct broker *broker, struct request *request)
{
    const struct add_offsets_to_txn_request *in = request->body;
    struct add_offsets_to_txn_response *out = request->response;
    const struct topic_metadata *offsets = metadata_topic(&broker->metadata, SLICE(OFFSETS_TOPIC));
    int32_t partition_count =
        offsets ? (int32_t)offsets->partitions.count : broker->config->offsets_topic_num_partitions;

    struct txn_command command = {
        .kind = TXN_ADD, .producer_id = in->producer_id, .producer_epoch = in->producer_epoch};
    struct simple_call *simple =
        new_simple_call(request, in->transactional_id, command, &out->error_code);
    simple->partition = (struct txn_partition){SLICE(OFFSETS_TOPIC),
                                               java_partition_for(in->group_id, partition_count)};
    simple->call.command.partitions = (struct txn_partitions){&simple->partition, 1};
    txns_submit(broker->txns, &simple->call);
}

struct additions {
    struct request *request;
    size_t unanswered;
};

/* One transaction's share of an AddPartitionsToTxn. */
struct addition {
    struct txn_call call;
    struct additions *all;
    struct add_partitions_to_txn_response_transaction *out;
};

static void count_answer(struct additions *all)
{
    if (--all->unanswered)
        return;
    struct add_partitions_to_txn_response *response = all->request->response;
    if (!request_is_between_brokers(all->request)) {
        response->results_by_topic_v3_and_below = response->results_by_transaction->topic_results;
        response->results_by_topic_v3_and_below_count =
            response->results_by_transaction->topic_results_count;
    }
    request_reply(all->request);
}

static void answer_remaining(struct addition *addition, enum kafka_error error)
{
    WIRE_EACH (topic, addition->out, topic_results)
        WIRE_EACH (out, topic, results_by_partition)
            if (!out->partition_error_code)
                out->partition_error_code = error_for_version(addition->all->request, error);
    count_answer(addition->all);
}

static void on_added(struct txn_call *call)
{
    answer_remaining(CONTAINER_OF(call, struct addition, call), call->error);
}

static enum kafka_error check_partition(const struct request *request, struct txn_partition named)
{
    if (!request_is_between_brokers(request) &&
        (topic_name_is_internal(named.topic) ||
         !asker_may(&request->asker, ACL_WRITE, ACL_TOPIC, named.topic)))
        return KAFKA_TOPIC_AUTHORIZATION_FAILED;
    return metadata_partition(&request->broker->metadata, named.topic, named.index)
               ? KAFKA_NONE
               : KAFKA_UNKNOWN_TOPIC_OR_PARTITION;
}

/* Lays out the results and the command. Returns whether every partition may be added. */
static bool list_partitions(struct addition *addition,
                            const struct add_partitions_to_txn_request_transaction *in)
{
    struct request *request = addition->all->request;
    size_t count = 0;
    WIRE_EACH (topic, in, topics)
        count += (size_t)topic->partitions_count;
    struct txn_partitions *listed = &addition->call.command.partitions;
    listed->items = ARENA_NEW(&request->arena, struct txn_partition, count);

    bool all_fine = true;
    struct add_partitions_to_txn_response_topic *out_topic =
        WIRE_ARRAY(&request->arena, addition->out, topic_results,
                   add_partitions_to_txn_response_topic, in->topics_count);
    WIRE_EACH (topic, in, topics) {
        out_topic->name = topic->name;
        struct add_partitions_to_txn_response_partition *out =
            WIRE_ARRAY(&request->arena, out_topic, results_by_partition,
                       add_partitions_to_txn_response_partition, topic->partitions_count);
        WIRE_EACH (index, topic, partitions) {
            struct txn_partition named = {topic->name, *index};
            listed->items[listed->count++] = named;
            out->partition_index = *index;
            out->partition_error_code = check_partition(request, named);
            all_fine = all_fine && !out->partition_error_code;
            out++;
        }
        out_topic++;
    }
    return all_fine;
}

static void verify_partitions(struct addition *addition)
{
    const struct txn_call *call = &addition->call;
    WIRE_EACH (topic, addition->out, topic_results)
        WIRE_EACH (out, topic, results_by_partition)
            out->partition_error_code =
                txns_verify(addition->all->request->broker->txns, call->transactional_id,
                            call->command.producer_id, call->command.producer_epoch,
                            (struct txn_partition){topic->name, out->partition_index});
    count_answer(addition->all);
}

static void start_addition(struct additions *all,
                           const struct add_partitions_to_txn_request_transaction *in,
                           struct add_partitions_to_txn_response_transaction *out)
{
    struct request *request = all->request;
    struct addition *addition = ARENA_NEW(&request->arena, struct addition, 1);
    *addition = (struct addition){.call = {.transactional_id = in->transactional_id,
                                           .command = {.kind = TXN_ADD,
                                                       .producer_id = in->producer_id,
                                                       .producer_epoch = in->producer_epoch},
                                           .done = on_added},
                                  .all = all,
                                  .out = out};
    out->transactional_id = in->transactional_id;
    all->unanswered++;
    if (!list_partitions(addition, in)) {
        answer_remaining(addition, KAFKA_OPERATION_NOT_ATTEMPTED);
    } else if (in->verify_only) {
        verify_partitions(addition);
    } else {
        if (!request_is_between_brokers(request)) {
            request->hurry = txns_give_up;
            request->hurry_arg = &addition->call;
        }
        txns_submit(request->broker->txns, &addition->call);
    }
}

void handle_add_partitions_to_txn(UNUSED struct broker *broker, struct request *request)
{
    struct add_partitions_to_txn_request in =
        *(const struct add_partitions_to_txn_request *)request->body;
    struct add_partitions_to_txn_request_transaction only = {
        .transactional_id = in.v3_and_below_transactional_id,
        .producer_id = in.v3_and_below_producer_id,
        .producer_epoch = in.v3_and_below_producer_epoch,
        .topics = in.v3_and_below_topics,
        .topics_count = in.v3_and_below_topics_count,
    };
    if (!request_is_between_brokers(request)) {
        in.transactions = &only;
        in.transactions_count = 1;
    }

    struct add_partitions_to_txn_response *response = request->response;
    struct add_partitions_to_txn_response_transaction *out =
        WIRE_ARRAY(&request->arena, response, results_by_transaction,
                   add_partitions_to_txn_response_transaction, in.transactions_count);
    struct additions *all = ARENA_NEW(&request->arena, struct additions, 1);
    *all = (struct additions){.request = request, .unanswered = 1};
    WIRE_EACH (transaction, &in, transactions)
        start_addition(all, transaction, out++);
    count_answer(all);
}

void handle_describe_transactions(struct broker *broker, struct request *request)
{
    const struct describe_transactions_request *in = request->body;
    struct describe_transactions_response *response = request->response;
    struct describe_transactions_response_state *out =
        WIRE_ARRAY(&request->arena, response, transaction_states,
                   describe_transactions_response_state, in->transactional_ids_count);
    WIRE_EACH (id, in, transactional_ids) {
        out->transactional_id = *id;
        if (!asker_may(&request->asker, ACL_DESCRIBE, ACL_TRANSACTIONAL_ID, *id))
            out->error_code = KAFKA_TRANSACTIONAL_ID_AUTHORIZATION_FAILED;
        else if (request->arena.heap_bytes < DESCRIPTIONS_LIMIT_BYTES)
            txns_describe(broker->txns, &request->asker, out, &request->arena);
        else
            out->error_code = KAFKA_INVALID_REQUEST;
        out++;
    }
    request_reply(request);
}

void handle_list_transactions(struct broker *broker, struct request *request)
{
    txns_list(broker->txns, &request->asker, request->body, request->response, &request->arena);
    request_reply(request);
}
