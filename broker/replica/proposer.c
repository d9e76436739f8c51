#include "replica/proposer.h"

#include "cluster/controller_link.h"
#include "os/note.h"
#include "replica/leading.h"
#include "wire/messages.h"

enum {
    VERSION_BY_NAME = 1,
    VERSION_BY_ID = 3,
    PROPOSALS_PER_REQUEST = 2000,
    LONGEST_RETRY_MS = 250,
};

struct proposer {
    struct replicas *replicas;
    struct controller_link *link;
    struct list queued;
    struct list sent;
    bool busy;
    struct task send;
    struct timer retry;
    struct backoff backoff;
};

static bool has_id(const struct partition *partition)
{
    return !uuid_is_zero(partition->key.topic_id);
}

static void add_member(struct alter_partition_request_partition *out, int32_t id,
                       int64_t broker_epoch)
{
    out->new_isr[out->new_isr_count++] = id;
    out->new_isr_with_epochs[out->new_isr_with_epochs_count++] =
        (struct alter_partition_request_isr_member){.broker_id = id, .broker_epoch = broker_epoch};
}

/* A newcomer goes with the broker epoch under which it caught up, so that the controller can refuse
 * it if it has restarted since, perhaps with an empty disk. */
static void describe_proposal(const struct partition *partition,
                              struct alter_partition_request_topic *topic, struct arena *arena)
{
    const struct leader *leader = &partition->leader;
    topic->topic_name = slice_from(partition->topic->name);
    topic->topic_id = partition->key.topic_id;
    struct alter_partition_request_partition *out =
        WIRE_ARRAY(arena, topic, partitions, alter_partition_request_partition, 1);
    out->partition_index = partition->key.index;
    out->leader_epoch = partition->leader_epoch;
    out->partition_epoch = partition->partition_epoch;
    out->new_isr = ARENA_NEW(arena, int32_t, leader->follower_count + 1);
    out->new_isr_with_epochs =
        ARENA_NEW(arena, struct alter_partition_request_isr_member, leader->follower_count + 1);

    add_member(out, partition->replicas->broker_id, -1);
    for (int32_t i = 0; i < leader->follower_count; i++) {
        const struct follower *follower = &leader->followers[i];
        if (follower->state == FOLLOWER_IN_SYNC)
            add_member(out, follower->id, -1);
        else if (follower->state == FOLLOWER_JOINING)
            add_member(out, follower->id, follower->joining_broker_epoch);
    }
}

/* Returns false if the outcome is unknown, so that the proposal must be repeated. */
static bool settle(struct partition *partition, const struct alter_partition_response_partition *in)
{
    switch (in->error_code) {
    case KAFKA_NONE:
        if (in->leader_epoch != partition->leader_epoch ||
            in->partition_epoch < partition->partition_epoch)
            break;
        leading_on_isr(partition, ids_of(in->isr, in->isr_count), in->partition_epoch);
        return true;
    case KAFKA_INELIGIBLE_REPLICA:
    case KAFKA_OPERATION_NOT_ATTEMPTED:
        proposer_remove(partition);
        leading_on_refusal(partition);
        return true;
    case KAFKA_FENCED_LEADER_EPOCH:
    case KAFKA_INVALID_UPDATE_VERSION:
    case KAFKA_INVALID_REQUEST:
    case KAFKA_NEW_LEADER_ELECTED:
    case KAFKA_UNKNOWN_TOPIC_ID:
    case KAFKA_UNKNOWN_TOPIC_OR_PARTITION:
        break;
    default:
        return false;
    }
    /* The controller knows something newer. An earlier try may have been stored, so the maximal ISR
     * stands until a LeaderAndIsr says what holds. */
    note_debug(partition->replicas->os, "%s-%d: the ISR proposal is out of date (%s)",
               PARTITION_ARGS(partition), kafka_error_name(in->error_code));
    proposer_remove(partition);
    return true;
}

static void settle_topic(struct replicas *replicas,
                         const struct alter_partition_response_topic *topic)
{
    WIRE_EACH (in, topic, partitions) {
        struct partition_key key = {topic->topic_id, in->partition_index};
        struct partition *partition = topic->topic_name.len
                                          ? partition_get(replicas, topic->topic_name, key.index)
                                          : partition_get_by_id(replicas, key);
        if (partition && partition->proposal_sent && !settle(partition, in))
            note_debug(replicas->os, "%s-%d: repeating the ISR proposal after %s",
                       PARTITION_ARGS(partition), kafka_error_name(in->error_code));
    }
}

static void on_reply(void *arg, const struct peer_reply *reply)
{
    struct proposer *proposer = arg;
    const struct alter_partition_response *response = reply->body;
    if (!reply->err && !response->error_code)
        WIRE_EACH (topic, response, topics)
            settle_topic(proposer->replicas, topic);

    proposer->busy = false;
    if (list_empty(&proposer->sent)) {
        backoff_reset(&proposer->backoff);
        task_defer(&proposer->send);
        return;
    }
    LIST_EACH (partition, &proposer->sent, struct partition, proposal_link)
        partition->proposal_sent = false;
    list_splice(&proposer->queued, &proposer->sent);
    timer_start(&proposer->retry, backoff_next_ms(&proposer->backoff, LONGEST_RETRY_MS));
}

static void send_queued(void *arg)
{
    struct proposer *proposer = arg;
    struct partition *first = LIST_FIRST_ITEM(&proposer->queued, struct partition, proposal_link);
    if (!first || proposer->busy || timer_running(&proposer->retry))
        return;

    size_t count = 0;
    LIST_EACH (partition, &proposer->queued, struct partition, proposal_link) {
        if (count == PROPOSALS_PER_REQUEST || has_id(partition) != has_id(first))
            break;
        list_remove(&partition->proposal_link);
        list_append(&proposer->sent, &partition->proposal_link);
        partition->proposal_sent = true;
        count++;
    }

    struct arena arena = {0};
    struct alter_partition_request request = alter_partition_request_defaults;
    request.broker_id = proposer->replicas->broker_id;
    request.broker_epoch = proposer->replicas->broker_epoch;
    struct alter_partition_request_topic *topic =
        WIRE_ARRAY(&arena, &request, topics, alter_partition_request_topic, count);
    LIST_EACH (partition, &proposer->sent, struct partition, proposal_link)
        describe_proposal(partition, topic++, &arena);
    proposer->busy = true;
    controller_link_send(proposer->link, API_ALTER_PARTITION,
                         has_id(first) ? VERSION_BY_ID : VERSION_BY_NAME, &request, on_reply,
                         proposer);
    arena_free(&arena);
}

struct proposer *proposer_new(struct replicas *replicas)
{
    struct proposer *proposer = NEW(struct proposer);
    proposer->replicas = replicas;
    proposer->link = controller_link_open(replicas->parts.net, replicas->parts.config,
                                          replicas->parts.metadata, "alter-partition");
    list_init(&proposer->queued);
    list_init(&proposer->sent);
    task_init(&proposer->send, replicas->os, send_queued, proposer);
    timer_init(&proposer->retry, replicas->os, send_queued, proposer);
    return proposer;
}

void proposer_free(struct proposer *proposer)
{
    if (!proposer)
        return;
    controller_link_close(proposer->link);
    task_cancel(&proposer->send);
    timer_stop(&proposer->retry);
    free(proposer);
}

void proposer_add(struct proposer *proposer, struct partition *partition)
{
    list_append(&proposer->queued, &partition->proposal_link);
    task_defer(&proposer->send);
}

void proposer_remove(struct partition *partition)
{
    list_remove(&partition->proposal_link);
    partition->proposal_sent = false;
}
