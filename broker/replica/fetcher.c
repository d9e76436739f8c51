#include "replica/fetcher.h"

#include "net/peer.h"
#include "os/note.h"
#include "replica/fetcher_state.h"
#include "replica/following.h"

/* After this, one slow log no longer holds up the others. */
enum {
    WRITE_PATIENCE_MS = 50
};

static void stop_awaiting_write(struct fetcher *fetcher, struct following *following)
{
    fetcher->writes_awaited -= following->writing;
    following->writing = false;
}

/* Takes it out of the session and of every queue. */
static void set_aside(struct fetcher *fetcher, struct partition *partition)
{
    struct following *following = &partition->following;
    stop_awaiting_write(fetcher, following);
    list_remove(&following->queue_link);
    following->probe = PROBE_NONE;
    following->probe_sent = false;
    fetcher_forget(fetcher, partition);
    task_defer(&fetcher->step);
}

static void fail(struct fetcher *fetcher, const char *reason)
{
    const struct replicas *replicas = fetcher->replicas;
    int64_t longest_ms = replicas->parts.config->replica_fetch_backoff_ms;
    int64_t pause_ms = backoff_next_ms(&fetcher->backoff, longest_ms);
    if (pause_ms >= longest_ms && !fetcher->failure_noted) {
        note_warn(replicas->os, "cannot fetch from broker %d: %s; still trying", fetcher->leader_id,
                  reason);
        fetcher->failure_noted = true;
    }
    fetcher_reset_session(fetcher);
    fetcher->state = FETCHER_BACKING_OFF;
    timer_start(&fetcher->retry, pause_ms);
}

static void end_backoff(void *arg)
{
    struct fetcher *fetcher = arg;
    timer_stop(&fetcher->retry);
    if (fetcher->state == FETCHER_BACKING_OFF)
        fetcher->state = FETCHER_IDLE;
    task_defer(&fetcher->step);
}

static void take_topic(struct fetcher *fetcher, const struct fetch_response_topic *topic,
                       struct blob *frame)
{
    WIRE_EACH (in, topic, partitions) {
        struct partition_key key = {topic->topic_id, in->partition_index};
        struct partition *partition = fetcher_member(fetcher, topic->topic, key);
        if (!partition || !partition->following.in_session || partition->truncating)
            continue;
        /* If the leader keeps no session, this gives the others their turn. */
        list_remove(&partition->following.member_link);
        list_append(&fetcher->members, &partition->following.member_link);
        following_on_fetched(partition, in, frame);
    }
}

static void on_fetched(void *arg, const struct peer_reply *reply)
{
    struct fetcher *fetcher = arg;
    const struct fetch_response *response = reply->body;
    if (reply->err || response->error_code) {
        fail(fetcher,
             reply->err ? os_error_text(reply->err) : kafka_error_name(response->error_code));
        return;
    }
    fetcher->state = FETCHER_IDLE;
    fetcher->failure_noted = false;
    backoff_reset(&fetcher->backoff);
    WIRE_EACH (topic, response, responses)
        take_topic(fetcher, topic, reply->frame);

    fetcher->session_id = response->session_id;
    fetcher->session_epoch = fetcher->session_epoch == INT32_MAX ? 1 : fetcher->session_epoch + 1;
    if (!response->session_id)
        fetcher_reset_session(fetcher);
    task_defer(&fetcher->step);
}

static void take_probed_topic(struct fetcher *fetcher,
                              const struct list_offsets_response_topic *topic)
{
    WIRE_EACH (in, topic, partitions) {
        struct partition_key key = {.index = in->partition_index};
        struct partition *partition = fetcher_member(fetcher, topic->name, key);
        if (!partition || !partition->following.probe_sent || partition->truncating)
            continue;
        enum probe probe = partition->following.probe;
        set_aside(fetcher, partition);
        following_on_probed(partition, probe, in->error_code, in->offset);
    }
}

static void on_probed(void *arg, const struct peer_reply *reply)
{
    struct fetcher *fetcher = arg;
    const struct list_offsets_response *response = reply->body;
    if (!reply->err)
        WIRE_EACH (topic, response, topics)
            take_probed_topic(fetcher, topic);
    LIST_EACH (partition, &fetcher->probing, struct partition, following.queue_link)
        if (partition->following.probe_sent)
            fetcher_pause(partition, fetcher->replicas->parts.config->replica_fetch_backoff_ms);

    if (reply->err) {
        fail(fetcher, os_error_text(reply->err));
        return;
    }
    fetcher->state = FETCHER_IDLE;
    task_defer(&fetcher->step);
}

static void send_next_request(void *arg)
{
    struct fetcher *fetcher = arg;
    const struct broker_config *config = fetcher->replicas->parts.config;
    timer_stop(&fetcher->write_patience);
    if (fetcher->state != FETCHER_IDLE || !fetcher->peer)
        return;

    uint64_t first_block[512];
    struct arena arena;
    arena_init(&arena, first_block, sizeof first_block);
    if (!list_empty(&fetcher->probing)) {
        peer_send(fetcher->peer, API_LIST_OFFSETS, config->protocol->list_offsets,
                  fetcher_build_probe(fetcher, &arena), config->replica_socket_timeout_ms,
                  on_probed, fetcher);
        fetcher->state = FETCHER_ANSWER_DUE;
    } else {
        const struct fetch_request *request = fetcher_build_fetch(fetcher, &arena);
        if (fetcher->session_size) {
            peer_send(fetcher->peer, API_FETCH,
                      protocol_fetch_version(config->protocol, fetcher->by_id), request,
                      config->replica_socket_timeout_ms, on_fetched, fetcher);
            fetcher->state = FETCHER_POLLING;
        } else {
            fetcher_reset_session(fetcher);
        }
    }
    arena_free(&arena);
}

static void ignore_reply(UNUSED void *arg, UNUSED const struct peer_reply *reply)
{
}

/* A partition that joins would wait out the long poll, and its acks=all writes with it. Our leaders
 * end a follower's poll when any request arrives behind it; to Kafka this one is harmless. */
static void cut_poll_short(struct fetcher *fetcher)
{
    peer_send(fetcher->peer, API_API_VERSIONS, 0, &api_versions_request_defaults,
              fetcher->replicas->parts.config->replica_socket_timeout_ms, ignore_reply, NULL);
    fetcher->state = FETCHER_ANSWER_DUE;
}

static void destroy(struct fetcher *fetcher)
{
    fetcher_reset_session(fetcher);
    peer_close(fetcher->peer);
    task_cancel(&fetcher->step);
    timer_stop(&fetcher->retry);
    timer_stop(&fetcher->write_patience);
    timer_stop(&fetcher->unpause);
    list_remove(&fetcher->link);
    free(fetcher);
}

static void step(void *arg)
{
    struct fetcher *fetcher = arg;
    if (list_empty(&fetcher->members))
        destroy(fetcher);
    else if (fetcher->state == FETCHER_POLLING && !list_empty(&fetcher->changed))
        cut_poll_short(fetcher);
    else if (!fetcher->writes_awaited)
        send_next_request(fetcher);
    else if (!timer_running(&fetcher->write_patience))
        timer_start(&fetcher->write_patience, WRITE_PATIENCE_MS);
}

static void unpause_at(struct fetcher *fetcher, int64_t when_ms)
{
    if (timer_running(&fetcher->unpause) && fetcher->unpause_ms <= when_ms)
        return;
    fetcher->unpause_ms = when_ms;
    timer_start(&fetcher->unpause, when_ms - fetcher->replicas->os->now_ms);
}

static void unpause_due(void *arg)
{
    struct fetcher *fetcher = arg;
    LIST_EACH (partition, &fetcher->paused, struct partition, following.queue_link) {
        if (partition->following.paused_until_ms > fetcher->replicas->os->now_ms) {
            unpause_at(fetcher, partition->following.paused_until_ms);
        } else {
            list_remove(&partition->following.queue_link);
            fetcher_refresh(partition);
        }
    }
}

static void locate(struct fetcher *fetcher, const char *host, int32_t port)
{
    if (fetcher->peer && peer_is_at(fetcher->peer, host, port))
        return;
    peer_close(fetcher->peer);
    char *client_id = xprintf("broker-%d-fetcher-0", fetcher->replicas->broker_id);
    fetcher->peer = peer_open(fetcher->replicas->parts.net, host, port, client_id);
    free(client_id);
    fetcher_reset_session(fetcher);
    fetcher->state = FETCHER_IDLE;
    end_backoff(fetcher);
}

static struct fetcher *find_or_make(struct replicas *replicas, int32_t leader_id, bool by_id)
{
    LIST_EACH (fetcher, &replicas->fetchers, struct fetcher, link)
        if (fetcher->leader_id == leader_id && fetcher->by_id == by_id)
            return fetcher;

    struct fetcher *fetcher = NEW(struct fetcher);
    fetcher->replicas = replicas;
    fetcher->leader_id = leader_id;
    fetcher->by_id = by_id;
    list_init(&fetcher->members);
    list_init(&fetcher->changed);
    list_init(&fetcher->paused);
    list_init(&fetcher->probing);
    task_init(&fetcher->step, replicas->os, step, fetcher);
    timer_init(&fetcher->retry, replicas->os, end_backoff, fetcher);
    timer_init(&fetcher->write_patience, replicas->os, send_next_request, fetcher);
    timer_init(&fetcher->unpause, replicas->os, unpause_due, fetcher);
    list_append(&replicas->fetchers, &fetcher->link);

    const struct broker_address *address = metadata_address(
        replicas->parts.metadata, leader_id, replicas->parts.config->inter_broker_listener_name);
    if (address)
        locate(fetcher, address->host, address->port);
    return fetcher;
}

void fetcher_add(struct partition *partition)
{
    int16_t version = protocol_fetch_version(partition->replicas->parts.config->protocol,
                                             !uuid_is_zero(partition->key.topic_id));
    struct fetcher *fetcher =
        find_or_make(partition->replicas, partition->leader_id, version >= FIRST_FETCH_BY_TOPIC_ID);
    partition->following.fetcher = fetcher;
    list_append(&fetcher->members, &partition->following.member_link);
    fetcher_refresh(partition);
    /* The controller has just named this leader, so it is probably up. */
    backoff_reset(&fetcher->backoff);
    end_backoff(fetcher);
}

void fetcher_remove(struct partition *partition)
{
    set_aside(partition->following.fetcher, partition);
    list_remove(&partition->following.member_link);
    partition->following.fetcher = NULL;
}

static void mark_changed(struct fetcher *fetcher, struct following *following)
{
    if (!list_linked(&following->queue_link))
        list_append(&fetcher->changed, &following->queue_link);
}

void fetcher_refresh(struct partition *partition)
{
    struct following *following = &partition->following;
    if (partition->truncating) {
        set_aside(following->fetcher, partition);
        return;
    }
    if (partition->offsets->end == partition->offsets->next)
        stop_awaiting_write(following->fetcher, following);
    mark_changed(following->fetcher, following);
    task_defer(&following->fetcher->step);
}

void fetcher_await_write(struct partition *partition)
{
    struct following *following = &partition->following;
    mark_changed(following->fetcher, following);
    if (following->writing || partition->offsets->end == partition->offsets->next)
        return;
    following->writing = true;
    following->fetcher->writes_awaited++;
}

void fetcher_pause(struct partition *partition, int64_t pause_ms)
{
    struct following *following = &partition->following;
    struct fetcher *fetcher = following->fetcher;
    set_aside(fetcher, partition);
    following->paused_until_ms = fetcher->replicas->os->now_ms + pause_ms;
    list_append(&fetcher->paused, &following->queue_link);
    unpause_at(fetcher, following->paused_until_ms);
}

void fetcher_probe(struct partition *partition, enum probe probe)
{
    struct following *following = &partition->following;
    set_aside(following->fetcher, partition);
    following->probe = probe;
    list_append(&following->fetcher->probing, &following->queue_link);
}

void fetchers_locate(struct replicas *replicas, int32_t leader_id, const char *host, int32_t port)
{
    LIST_EACH (fetcher, &replicas->fetchers, struct fetcher, link)
        if (fetcher->leader_id == leader_id)
            locate(fetcher, host, port);
}

void fetchers_free(struct replicas *replicas)
{
    LIST_EACH (fetcher, &replicas->fetchers, struct fetcher, link)
        destroy(fetcher);
}
