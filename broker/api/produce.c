/* Produce, in four steps: find each partition's rules, admit its records, append them, and wait
 * until they are as safe as acks demands. */
#include "api/codec_lane.h"
#include "api/handlers.h"
#include "api/redirect.h"
#include "config/budget.h"
#include "config/topic_name.h"
#include "os/note.h"
#include "os/offload.h"
#include "replica/commit.h"
#include "replica/partition.h"
#include "txn/verifier.h"
#include "wire/admit.h"

enum {
    FIRST_VERSION_WITH_STORAGE_ERROR = 4,
    FIRST_VERSION_WITH_ABORTABLE = 11,
    EFFORT_PER_COPIED_BYTE = 4, /* A checksum is that much quicker than a send or a write. */
};

/* One partition's share of the request. */
struct write {
    struct produce *produce;
    struct slice topic;
    struct slice records;
    struct produce_response_partition *out;
    struct partition *partition; /* Void once the turn in which it was found has ended. */
    struct admit_rules rules;
    struct batch batch;
    struct commit_wait wait;
};

struct produce {
    struct request *request;
    enum acks acks;
    int32_t timeout_ms;
    struct write *writes;
    size_t write_count;
    size_t unappended;
    size_t waiting;
    struct admit_allowance allowance;
    bool expands_too_far;
};

#define WRITES_EACH(write, produce)               \
    for (struct write *write = (produce)->writes; \
         write < (produce)->writes + (produce)->write_count; write++)

static void refuse(struct write *write, enum kafka_error error, struct slice message)
{
    if (error == KAFKA_STORAGE_ERROR &&
        write->produce->request->version < FIRST_VERSION_WITH_STORAGE_ERROR)
        error = KAFKA_NOT_LEADER_OR_FOLLOWER;
    write->out->error_code = error;
    write->out->error_message = message;
}

static void add_redirects(struct request *request)
{
    struct produce_response *response = request->response;
    struct redirects redirects = {0};
    WIRE_EACH (topic, response, responses) {
        WIRE_EACH (out, topic, partition_responses) {
            if (!error_calls_for_redirect(out->error_code))
                continue;
            struct leader_hint leader = redirects_add(&redirects, request, topic->name, out->index);
            out->current_leader = (struct produce_response_current_leader){leader.id, leader.epoch};
        }
    }
    if (!redirects.count)
        return;
    WIRE_ARRAY(&request->arena, response, node_endpoints, produce_response_node_endpoint,
               redirects.count);
    for (int32_t i = 0; i < redirects.count; i++) {
        const struct leader_endpoint *leader = &redirects.endpoints[i];
        response->node_endpoints[i] = (struct produce_response_node_endpoint){.node_id = leader->id,
                                                                              .host = leader->host,
                                                                              .port = leader->port,
                                                                              .rack = leader->rack};
    }
}

/* With acks=0, a closed connection is all that can make the client refresh its metadata. */
static void finish_unacknowledged(struct produce *produce)
{
    struct request *request = produce->request;
    WRITES_EACH (write, produce) {
        if (!write->out->error_code)
            continue;
        struct slice reason = arena_printf(
            &request->arena, "its write to %.*s-%d with acks=0 failed with %s",
            SLICE_ARGS(write->topic), write->out->index, kafka_error_name(write->out->error_code));
        request_disconnect(request, reason.data);
        return;
    }
    request_drop(request);
}

static void finish(struct produce *produce)
{
    if (produce->acks == ACKS_NONE) {
        finish_unacknowledged(produce);
        return;
    }
    add_redirects(produce->request);
    request_reply(produce->request);
}

static void on_commit(struct commit_wait *wait, enum kafka_error error)
{
    struct write *write = CONTAINER_OF(wait, struct write, wait);
    if (error)
        refuse(write, error, SLICE_NULL);
    if (--write->produce->waiting == 0 && !write->produce->unappended)
        finish(write->produce);
}

static struct slice explain_append_error(const struct write *write, enum kafka_error error)
{
    const struct leader *leader;
    switch (error) {
    case KAFKA_NOT_ENOUGH_REPLICAS:
        leader = &write->partition->leader;
        return arena_printf(&write->produce->request->arena,
                            "Only %d of %d replicas are in sync, and min.insync.replicas is %d. "
                            "Bring the others back; nothing was written.",
                            leader_isr_size(leader), leader->follower_count + 1,
                            leader_min_isr(leader));
    case KAFKA_OUT_OF_ORDER_SEQUENCE_NUMBER:
        return SLICE("The batch's sequence does not follow the last one stored for its producer. "
                     "Send the missing batches first, or get a new producer epoch.");
    case KAFKA_INVALID_PRODUCER_EPOCH:
        return SLICE("The producer's epoch is older than the one stored. Get a new one.");
    case KAFKA_INVALID_TXN_STATE:
        return SLICE("The producer has an open transaction here, and the batch is not part of it.");
    case KAFKA_RECORD_LIST_TOO_LARGE:
        return SLICE("The batch is larger than the topic's segment.bytes. Send smaller batches.");
    case KAFKA_POLICY_VIOLATION:
        return SLICE("The broker has no memory for more producer ids. Keep and reuse producers, "
                     "or raise odradek.memory.budget.bytes.");
    case KAFKA_STORAGE_ERROR:
        return SLICE("The leader's disk is full or has failed; its log says which.");
    default:
        return SLICE_NULL;
    }
}

static void append(struct write *write)
{
    struct produce *produce = write->produce;
    struct batch batch = write->batch;
    if (!batch.owner)
        batch.owner = produce->request->frame;
    struct log_appended appended;
    enum kafka_error error =
        partition_append(write->partition, batch, produce->acks, APPEND_FROM_CLIENT, &appended);
    if (error != KAFKA_NOT_ENOUGH_REPLICAS)
        write->out->log_start_offset = write->partition->offsets->start;
    if (error) {
        refuse(write, error, explain_append_error(write, error));
        return;
    }
    write->out->base_offset = appended.base_offset;
    if (write->rules.log_append_time || appended.duplicate)
        write->out->log_append_time_ms = appended.max_timestamp;

    /* Even with acks=0: a request under way is what holds back a client that outruns the disk. */
    produce->waiting++;
    commit_wait_start(&write->wait, write->partition, appended.end_offset, produce->acks,
                      produce->timeout_ms, on_commit);
}

static bool find_partition(struct write *write)
{
    enum kafka_error error;
    write->partition = replicas_find_leader(write->produce->request->broker->replicas, write->topic,
                                            write->out->index, &error);
    if (error)
        refuse(write, error, SLICE_NULL);
    return !error;
}

static void count_appended(struct produce *produce)
{
    if (--produce->unappended)
        return;
    WRITES_EACH (write, produce)
        blob_unref(write->batch.owner);
    request_queued(produce->request);
    if (!produce->waiting)
        finish(produce);
}

struct transactional_write {
    struct verification verification;
    struct write *write;
};

static void on_verified(struct verification *verification, enum kafka_error error)
{
    struct write *write =
        CONTAINER_OF(verification, struct transactional_write, verification)->write;
    if (error == KAFKA_TRANSACTION_ABORTABLE &&
        write->produce->request->version < FIRST_VERSION_WITH_ABORTABLE)
        error = KAFKA_INVALID_TXN_STATE;

    if (error == KAFKA_COORDINATOR_NOT_AVAILABLE)
        refuse(write, KAFKA_NOT_ENOUGH_REPLICAS, /* The one that every client retries. */
               SLICE("The transaction's coordinator is busy or away. Try again."));
    else if (error == KAFKA_TRANSACTION_ABORTABLE || error == KAFKA_INVALID_TXN_STATE)
        refuse(write, error,
               SLICE("The partition is not part of an open transaction. Abort, and "
                     "add the partition to the next one first."));
    else if (error)
        refuse(write, error, explain_append_error(write, error));
    else if (find_partition(write))
        append(write);
    count_appended(write->produce);
}

static void verify_and_append(struct write *write)
{
    struct request *request = write->produce->request;
    const struct produce_request *in = request->body;
    if (!in->transactional_id.data) {
        refuse(write, KAFKA_TRANSACTIONAL_ID_AUTHORIZATION_FAILED,
               SLICE("The batch is transactional, but the request has no transactional id."));
        return;
    }
    struct transactional_write *held = ARENA_NEW(&request->arena, struct transactional_write, 1);
    held->write = write;
    held->verification = (struct verification){
        .transactional_id = in->transactional_id,
        .producer_id = load_i64(write->batch.data + BATCH_AT_PRODUCER_ID),
        .producer_epoch = load_i16(write->batch.data + BATCH_AT_PRODUCER_EPOCH),
        .topic = write->topic,
        .index = write->out->index,
        .done = on_verified,
    };
    write->produce->unappended++;
    verifier_check(request->broker->verifier, &held->verification);
}

static void append_all(struct produce *produce)
{
    if (produce->expands_too_far)
        limit_refuse(produce->request->broker->os, LIMIT_DECOMPRESSED_SIZE,
                     "refusing records from %s that are too large once decompressed; make it send "
                     "smaller batches, or raise max.message.bytes and odradek.memory.budget.bytes",
                     produce->request->client_host);
    produce->unappended = 1;
    WRITES_EACH (write, produce) {
        if (write->out->error_code)
            continue;
        if (load_i16(write->batch.data + BATCH_AT_ATTRIBUTES) & BATCH_TRANSACTIONAL)
            verify_and_append(write);
        else
            append(write);
    }
    count_appended(produce);
}

static void report_faults(struct write *write, const struct admission *admission)
{
    refuse(write, admission->error, admission->message);
    WIRE_ARRAY(&write->produce->request->arena, write->out, record_errors,
               produce_response_record_error, admission->faults_count);
    for (int32_t i = 0; i < admission->faults_count; i++)
        write->out->record_errors[i] = (struct produce_response_record_error){
            .batch_index = admission->faults[i].index,
            .batch_index_error_message = admission->faults[i].message};
}

/* Any thread: it touches only what the request owns. */
static void admit_all(void *arg)
{
    struct produce *produce = arg;
    WRITES_EACH (write, produce) {
        if (write->out->error_code)
            continue;
        struct admission admission = admit_records((char *)write->records.data, write->records.len,
                                                   &write->rules, &produce->request->arena);
        write->batch = admission.batch;
        produce->expands_too_far |= admission.expands_too_far;
        if (admission.error)
            report_faults(write, &admission);
    }
}

static void admit_on_thread(void *arg, UNUSED size_t thread)
{
    admit_all(arg);
}

static void append_after_worker(void *arg)
{
    struct produce *produce = arg;
    WRITES_EACH (write, produce)
        if (!write->out->error_code)
            find_partition(write);
    append_all(produce);
}

static struct admit_rules rules_for(const struct request *request,
                                    const struct topic_config *config)
{
    bool keep_codec = config->compression_type == COMPRESSION_PRODUCER;
    return (struct admit_rules){
        .produce_version = request->version,
        .max_message_bytes = config->max_message_bytes,
        .keep_codec = keep_codec,
        .codec = keep_codec ? CODEC_NONE : (enum codec)config->compression_type,
        .codec_level = topic_config_compression_level(config),
        .log_append_time = config->message_timestamp_type == TIMESTAMP_LOG_APPEND_TIME,
        .now_ms = request->broker->os->wall_ms,
        .timestamp_before_max_ms = config->message_timestamp_before_max_ms,
        .timestamp_after_max_ms = config->message_timestamp_after_max_ms,
        .keys_required = config->cleanup_policy & CLEANUP_COMPACT,
    };
}

/* Returns whether its records may be admitted. */
static bool prepare(struct write *write)
{
    const struct produce *produce = write->produce;
    const struct request *request = produce->request;
    if (!asker_may(&request->asker, ACL_WRITE, ACL_TOPIC, write->topic))
        refuse(write, KAFKA_TOPIC_AUTHORIZATION_FAILED, SLICE(ACL_DENIED_TEXT));
    else if (produce->acks < ACKS_ALL || produce->acks > ACKS_LEADER)
        refuse(write, KAFKA_INVALID_REQUIRED_ACKS, SLICE("Set acks to 0, 1 or all."));
    else if (topic_name_is_internal(write->topic) &&
             !slice_is(request->client_id, "__admin_client"))
        refuse(write, KAFKA_INVALID_TOPIC_EXCEPTION,
               SLICE("Only the brokers write to an internal topic."));
    else if (find_partition(write))
        write->rules = rules_for(request, write->partition->topic->config);
    return !write->out->error_code;
}

/* One transactional batch makes the whole request need the right to its transactional id. */
static bool is_transaction_denied(const struct produce *produce)
{
    const struct asker *asker = &produce->request->asker;
    const struct produce_request *in = produce->request->body;
    if (!asker->authorizer)
        return false;
    WRITES_EACH (write, produce) {
        struct batch_header header;
        if (batch_peek(write->records, &header) == BATCH_WHOLE && header.transactional)
            return !in->transactional_id.data ||
                   !asker_may(asker, ACL_WRITE, ACL_TRANSACTIONAL_ID, in->transactional_id);
    }
    return false;
}

static struct produce *list_writes(struct request *request)
{
    const struct produce_request *in = request->body;
    struct produce_response *response = request->response;
    struct arena *arena = &request->arena;
    struct produce *produce = ARENA_NEW(arena, struct produce, 1);
    *produce = (struct produce){.request = request, .acks = in->acks, .timeout_ms = in->timeout_ms};
    WIRE_EACH (topic, in, topic_data)
        produce->write_count += (size_t)topic->partition_data_count;
    struct write *write = produce->writes = ARENA_NEW(arena, struct write, produce->write_count);

    struct produce_response_topic *out_topic =
        WIRE_ARRAY(arena, response, responses, produce_response_topic, in->topic_data_count);
    WIRE_EACH (topic, in, topic_data) {
        out_topic->name = arena_copy(arena, topic->name);
        struct produce_response_partition *out =
            WIRE_ARRAY(arena, out_topic, partition_responses, produce_response_partition,
                       topic->partition_data_count);
        WIRE_EACH (partition, topic, partition_data) {
            out->index = partition->index;
            out->base_offset = -1;
            write->produce = produce;
            write->topic = out_topic->name;
            write->records = partition->records.bytes;
            write->out = out++;
            write++;
        }
        out_topic++;
    }
    return produce;
}

static bool any_expands(const struct produce *produce)
{
    WRITES_EACH (write, produce)
        if (!write->out->error_code && admit_expands(write->records, &write->rules))
            return true;
    return false;
}

void handle_produce(struct broker *broker, struct request *request)
{
    struct produce *produce = list_writes(request);
    size_t effort = 0, records_bytes = 0;
    bool is_denied = is_transaction_denied(produce);
    WRITES_EACH (write, produce) {
        if (is_denied) {
            refuse(write, KAFKA_TRANSACTIONAL_ID_AUTHORIZATION_FAILED, SLICE(ACL_DENIED_TEXT));
        } else if (prepare(write)) {
            write->rules.allowance = &produce->allowance;
            effort += admit_effort(write->records, &write->rules);
            records_bytes += write->records.len;
        }
    }
    produce->allowance = admit_allowance_for(records_bytes, budget_expansion_bytes(broker->config));

    if (effort < ADMIT_SLOW_EFFORT && offload_pays(broker->os, effort / EFFORT_PER_COPIED_BYTE)) {
        struct offload *offload = ARENA_NEW(&request->arena, struct offload, 1);
        *offload = (struct offload){
            .os = broker->os, .work = admit_on_thread, .done = append_after_worker, .arg = produce};
        offload_start(offload);
    } else if (effort < ADMIT_SLOW_EFFORT) {
        admit_all(produce);
        append_all(produce);
    } else if (any_expands(produce)) {
        codec_lane_submit(request, admit_all, append_after_worker, produce);
    } else {
        os_submit(broker->os, LANE_URGENT, admit_all, append_after_worker, produce);
    }
}
