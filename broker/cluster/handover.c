#include "cluster/handover.h"

#include "cluster/controller_link.h"
#include "cluster/membership.h"
#include "config/config.h"
#include "net/net.h"
#include "os/backoff.h"
#include "os/note.h"
#include "replica/replicas.h"
#include "wire/messages.h"

enum {
    CONTROLLED_SHUTDOWN_VERSION = 3,
    LONGEST_PAUSE_MS = 200,
    /* Time to reach another member of the ensemble, but not to outlast a container's grace. */
    PATIENCE_WITHOUT_ZOOKEEPER_MS = 2000,
};

struct handover {
    struct os *os;
    const struct broker_config *config;
    const struct membership *membership;
    const struct replicas *replicas;
    struct controller_link *link;
    struct zk_scope *scope;
    bool zookeeper_lost;

    os_cb *done; /* Set while it is under way. */
    void *arg;
    const char *obstacle;
    struct backoff backoff;
    struct timer retry;
    struct timer deadline;
    struct timer zookeeper_deadline;
};

static void finish(struct handover *handover)
{
    timer_stop(&handover->retry);
    timer_stop(&handover->deadline);
    timer_stop(&handover->zookeeper_deadline);
    controller_link_close(handover->link);
    handover->link = NULL;
    os_cb *done = handover->done;
    handover->done = NULL;
    done(handover->arg);
}

static void give_up(void *arg)
{
    struct handover *handover = arg;
    note_warn(handover->os, "stopping without a full handover of leadership: %s",
              handover->zookeeper_lost ? "ZooKeeper is out of reach" : handover->obstacle);
    finish(handover);
}

static void on_reply(void *arg, const struct peer_reply *reply)
{
    struct handover *handover = arg;
    const struct controlled_shutdown_response *response = reply->body;
    if (reply->err || response->error_code) {
        handover->obstacle = "no controller has taken the request";
    } else if (replicas_could_hand_over(handover->replicas)) {
        handover->obstacle = "no other replica of some partitions was ready to lead";
    } else {
        if (response->remaining_partitions_count)
            note_warn(handover->os,
                      "partitions that go offline, as no other replica is in sync: %d",
                      response->remaining_partitions_count);
        finish(handover);
        return;
    }
    timer_start(&handover->retry, backoff_next_ms(&handover->backoff, LONGEST_PAUSE_MS));
}

static void ask_controller(void *arg)
{
    struct handover *handover = arg;
    struct controlled_shutdown_request request = {
        .broker_id = handover->config->broker_id,
        .broker_epoch = membership_epoch(handover->membership),
    };
    controller_link_send(handover->link, API_CONTROLLED_SHUTDOWN, CONTROLLED_SHUTDOWN_VERSION,
                         &request, on_reply, handover);
}

static void watch_zookeeper(struct handover *handover)
{
    if (!handover->done || !handover->zookeeper_lost)
        timer_stop(&handover->zookeeper_deadline);
    else if (!timer_running(&handover->zookeeper_deadline))
        timer_start(&handover->zookeeper_deadline, PATIENCE_WITHOUT_ZOOKEEPER_MS);
}

static void on_zk_event(void *arg, enum zk_event event)
{
    struct handover *handover = arg;
    handover->zookeeper_lost = event != ZK_NEW_SESSION && event != ZK_RECONNECTED;
    watch_zookeeper(handover);
}

struct handover *handover_new(struct net *net, const struct broker_config *config,
                              struct metadata *metadata, struct membership *membership,
                              const struct replicas *replicas)
{
    struct handover *handover = NEW(struct handover);
    handover->os = net->os;
    handover->config = config;
    handover->membership = membership;
    handover->replicas = replicas;
    handover->link = controller_link_open(net, config, metadata, "controlled-shutdown");
    handover->scope = zk_scope_open(membership_zk(membership),
                                    (struct zk_observer){.on_event = on_zk_event, .arg = handover});
    timer_init(&handover->retry, net->os, ask_controller, handover);
    timer_init(&handover->deadline, net->os, give_up, handover);
    timer_init(&handover->zookeeper_deadline, net->os, give_up, handover);
    return handover;
}

void handover_start(struct handover *handover, os_cb *done, void *arg)
{
    handover->done = done;
    handover->arg = arg;
    handover->obstacle = "the controller has not answered";

    /* Kafka's tries and pauses give the time allowed, within which we ask far more often. */
    int64_t allowed_ms;
    if (__builtin_mul_overflow(handover->config->controlled_shutdown_retry_backoff_ms,
                               handover->config->controlled_shutdown_max_retries, &allowed_ms))
        allowed_ms = INT64_MAX;
    timer_start(&handover->deadline, max_i64(allowed_ms, 0));
    watch_zookeeper(handover);
    ask_controller(handover);
}

void handover_free(struct handover *handover)
{
    if (!handover)
        return;
    controller_link_close(handover->link);
    zk_scope_close(handover->scope);
    timer_stop(&handover->retry);
    timer_stop(&handover->deadline);
    timer_stop(&handover->zookeeper_deadline);
    free(handover);
}
