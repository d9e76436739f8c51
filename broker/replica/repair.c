#include "replica/repair.h"

#include <errno.h>
#include <inttypes.h>

#include "config/config.h"
#include "log/store.h"
#include "net/peer.h"
#include "os/note.h"
#include "replica/partition.h"
#include "replica/reader.h"
#include "wire/messages.h"

enum {
    LOOK_INTERVAL_MS = 1000,
    FETCH_BYTES = 4 << 20,
    MAX_GATHERED_BYTES = 64 << 20, /* A larger gap is filled piece by piece. */
};

/* One try at one gap. It names its partition, which may go away at any time. */
struct attempt {
    struct repair *repair; /* NULL once that is gone. */
    struct os *os;
    char *topic;
    struct partition_key key;
    int32_t leader_epoch;
    int32_t source_id;
    struct log_gap gap;
    int64_t next_offset;
    struct buf batches;
    struct peer *peer; /* NULL once the log has the batches. */
};

struct repair {
    struct replicas *replicas;
    struct timer timer;
    size_t cursor;
    unsigned failures;
    struct attempt *attempt;
};

static void end_attempt(struct attempt *attempt, bool succeeded)
{
    struct repair *repair = attempt->repair;
    if (repair) {
        repair->attempt = NULL;
        repair->failures = succeeded ? 0 : repair->failures + 1;
        timer_start(&repair->timer, succeeded ? 0 : LOOK_INTERVAL_MS);
    }
    peer_close(attempt->peer);
    buf_free(&attempt->batches);
    free(attempt->topic);
    free(attempt);
}

static void fail(struct attempt *attempt, const char *why)
{
    /* At ever longer intervals, as it may go on for as long as the damage lasts. */
    unsigned failures = attempt->repair ? attempt->repair->failures : 0;
    if (attempt->repair && (failures & (failures - 1)) == 0)
        note_warn(attempt->os,
                  "%s-%d: cannot restore offsets %" PRId64 " to %" PRId64 " from broker %d yet: %s",
                  attempt->topic, attempt->key.index, attempt->gap.offset,
                  attempt->gap.end_offset - 1, attempt->source_id, why);
    end_attempt(attempt, false);
}

static void on_restored(void *arg, int err)
{
    struct attempt *attempt = arg;
    if (err) {
        fail(attempt, err == -EBADMSG ? "its batches do not fit the gap" : os_error_text(err));
        return;
    }
    note_info(attempt->os, "%s-%d: restored offsets %" PRId64 " to %" PRId64 " from broker %d",
              attempt->topic, attempt->key.index, attempt->gap.offset,
              min_i64(attempt->next_offset, attempt->gap.end_offset) - 1, attempt->source_id);
    end_attempt(attempt, true);
}

static void on_fetched(void *arg, const struct peer_reply *reply);

static void fetch(struct attempt *attempt, const struct broker_config *config)
{
    struct fetch_request_partition partition;
    fetch_request_partition_init(&partition);
    partition.partition = attempt->key.index;
    partition.current_leader_epoch = attempt->leader_epoch;
    partition.fetch_offset = attempt->next_offset;
    partition.partition_max_bytes = FETCH_BYTES;
    struct fetch_request_topic topic = {
        .topic = slice_from(attempt->topic),
        .topic_id = attempt->key.topic_id,
        .partitions = &partition,
        .partitions_count = 1,
    };
    struct fetch_request request;
    fetch_request_init(&request);
    /* Any replica answers, and takes it for no follower. */
    request.replica_id = request.replica_state.replica_id = DEBUGGING_REPLICA_ID;
    request.topics = &topic;
    request.topics_count = 1;
    peer_send(attempt->peer, API_FETCH,
              protocol_fetch_version(config->protocol, !uuid_is_zero(topic.topic_id)), &request,
              config->replica_socket_timeout_ms, on_fetched, attempt);
}

static void proceed(struct attempt *attempt)
{
    struct replicas *replicas = attempt->repair->replicas;
    struct partition *partition =
        partition_get(replicas, slice_from(attempt->topic), attempt->key.index);
    bool complete = attempt->next_offset >= attempt->gap.end_offset;
    if (!partition || !partition->log || partition->leader_epoch != attempt->leader_epoch ||
        !uuid_equal(partition->key.topic_id, attempt->key.topic_id)) {
        fail(attempt, "the partition's leadership has changed");
    } else if (!complete && attempt->batches.len < MAX_GATHERED_BYTES) {
        fetch(attempt, replicas->parts.config);
    } else {
        peer_close(attempt->peer);
        attempt->peer = NULL;
        log_restore(partition->log, attempt->gap, &attempt->batches, complete, on_restored,
                    attempt);
    }
}

/* Returns why it could not, or NULL. */
static const char *gather(struct attempt *attempt, const struct fetch_response *response)
{
    if (response->error_code)
        return kafka_error_name(response->error_code);
    if (response->responses_count != 1 || response->responses->partitions_count != 1)
        return "it answered for something else";
    const struct fetch_response_partition *answer = response->responses->partitions;
    if (answer->error_code)
        return kafka_error_name(answer->error_code);
    if (answer->high_watermark < attempt->gap.end_offset)
        return "it has not seen them committed";
    int64_t asked = attempt->next_offset;
    struct slice records = answer->records.bytes;
    for (struct batch_header header; attempt->next_offset < attempt->gap.end_offset &&
                                     batch_peek(records, &header) == BATCH_WHOLE;
         records = slice_skip(records, header.size)) {
        buf_append(&attempt->batches, records.data, header.size);
        attempt->next_offset = header.last_offset + 1;
    }
    return attempt->next_offset > asked ? NULL : "it sent no records";
}

static void on_fetched(void *arg, const struct peer_reply *reply)
{
    struct attempt *attempt = arg;
    const char *failure = reply->err ? os_error_text(reply->err) : gather(attempt, reply->body);
    if (failure)
        fail(attempt, failure);
    else
        proceed(attempt);
}

/* The leader first, and after failures each of the others in turn. NO_BROKER if there is none. */
static int32_t choose_source(const struct repair *repair, const struct partition_metadata *state)
{
    int32_t self = repair->replicas->broker_id;
    if (!repair->failures && state->leader >= 0 && state->leader != self)
        return state->leader;
    uint32_t first =
        state->isr_count ? os_random_below(repair->replicas->os, (uint32_t)state->isr_count) : 0;
    for (int32_t i = 0; i < state->isr_count; i++) {
        int32_t id = state->isr[(first + (uint32_t)i) % (uint32_t)state->isr_count];
        if (id != self)
            return id;
    }
    return NO_BROKER;
}

static bool begin_attempt(struct repair *repair, struct log *log)
{
    struct replicas *replicas = repair->replicas;
    const struct replicas_parts *parts = &replicas->parts;
    struct slice topic = slice_from(log_topic(log));
    struct partition *partition = partition_get(replicas, topic, log_partition(log));
    const struct partition_metadata *state =
        metadata_partition(parts->metadata, topic, log_partition(log));
    struct log_gap gap;
    /* Only what is committed is the same on every replica. */
    if (!partition || partition->role == ROLE_NONE || !state || !log_first_gap(log, &gap) ||
        gap.end_offset > partition->offsets->high_watermark)
        return false;
    int32_t source_id = choose_source(repair, state);
    const struct broker_address *address =
        metadata_address(parts->metadata, source_id, parts->config->inter_broker_listener_name);
    if (!address)
        return false;

    char *client_id = xprintf("broker-%d-repair", replicas->broker_id);
    repair->attempt = NEW(struct attempt);
    *repair->attempt = (struct attempt){
        .repair = repair,
        .os = replicas->os,
        .topic = slice_dup(topic),
        .key = partition->key,
        .leader_epoch = partition->leader_epoch,
        .source_id = source_id,
        .gap = gap,
        .next_offset = gap.offset,
        .peer = peer_open(parts->net, address->host, address->port, client_id),
    };
    free(client_id);
    proceed(repair->attempt);
    return true;
}

static void look_for_damage(void *arg)
{
    struct repair *repair = arg;
    for (struct log *log;
         (log = store_next_damaged(repair->replicas->parts.store, &repair->cursor));)
        if (begin_attempt(repair, log))
            return;
    repair->cursor = 0;
    timer_start(&repair->timer, LOOK_INTERVAL_MS);
}

struct repair *repair_new(struct replicas *replicas)
{
    struct repair *repair = NEW(struct repair);
    repair->replicas = replicas;
    timer_init(&repair->timer, replicas->os, look_for_damage, repair);
    timer_start(&repair->timer, LOOK_INTERVAL_MS);
    return repair;
}

void repair_free(struct repair *repair)
{
    struct attempt *attempt = repair->attempt;
    if (attempt)
        attempt->repair = NULL;
    if (attempt && attempt->peer)
        end_attempt(attempt, false);
    timer_stop(&repair->timer);
    free(repair);
}
