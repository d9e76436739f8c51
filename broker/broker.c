#include "broker.h"

#include "api/dispatcher.h"
#include "api/fetch_session.h"
#include "auth/authorizer.h"
#include "auth/quotas.h"
#include "cluster/handover.h"
#include "cluster/live_config.h"
#include "cluster/membership.h"
#include "cluster/missed_deletions.h"
#include "cluster/topic_creator.h"
#include "controller/controller.h"
#include "group/groups.h"
#include "log/store.h"
#include "net/server.h"
#include "net/tls/keyring.h"
#include "os/note.h"
#include "txn/producer_ids.h"
#include "txn/txns.h"
#include "txn/verifier.h"

enum phase {
    STARTING,
    SERVING,
    HANDING_OVER,
    STOPPING,
};

/* The parts, with what only their start and stop need. */
struct life {
    struct broker broker;
    enum phase phase;
    struct server *server;
    struct handover *handover;
    struct missed_deletions *missed_deletions;
    struct live_config_observer settings_observer;
    int loads_left;
    bool is_registered;
    /* The next start may trust the logs only if no doubt about them goes undeclared. */
    bool may_mark_clean;

    struct task next_step;
    int status;
    broker_exit_cb *exited;
    void *exited_arg;
};

/* Each step of a stop runs in a task of its own, never inside a callback of the part that it ends.
 */
static struct task *next_step(struct life *life, os_cb *step)
{
    task_init(&life->next_step, life->broker.os, step, life);
    return &life->next_step;
}

static void free_parts(void *arg)
{
    struct life *life = arg;
    struct broker *broker = &life->broker;
    fetch_sessions_free(broker->fetch_sessions);
    replicas_free(broker->replicas);
    if (broker->store)
        store_free(broker->store);
    quotas_free(broker->quotas);
    live_config_free(broker->live_config);
    membership_free(broker->membership);
    dispatcher_free(broker->dispatcher);
    authorizer_free(broker->authorizer);
    metadata_destroy(&broker->metadata);
    keyring_free(broker->net.keyring);
    net_destroy(&broker->net);
    free(broker->cluster_id);
    if (!life->status)
        note_info(broker->os, "stopped");

    struct life ended = *life;
    free(life);
    ended.exited(ended.exited_arg, ended.status);
}

static void on_session_closed(void *arg)
{
    struct life *life = arg;
    os_after_jobs(life->broker.os, next_step(life, free_parts));
}

static void close_session(void *arg)
{
    struct life *life = arg;
    if (life->broker.membership)
        membership_stop(life->broker.membership, on_session_closed, life);
    else
        on_session_closed(life);
}

static void on_store_closed(void *arg, int err)
{
    struct life *life = arg;
    if (err) {
        note_error(life->broker.os, "cannot close the logs: %s; the next start will recover them",
                   os_error_text(err));
        life->status = 1;
    }
    task_defer(next_step(life, close_session));
}

static void close_doors(void *arg)
{
    struct life *life = arg;
    struct broker *broker = &life->broker;
    server_close(life->server);
    keyring_stop(broker->net.keyring);
    controller_free(broker->controller);
    topic_creator_free(broker->topic_creator);
    missed_deletions_free(life->missed_deletions);
    verifier_free(broker->verifier);
    txns_free(broker->txns);
    groups_free(broker->groups);
    producer_ids_free(broker->producer_ids);
    if (broker->authorizer)
        authorizer_stop(broker->authorizer);
    if (broker->live_config)
        live_config_stop(broker->live_config);
    if (broker->store)
        store_close(broker->store, life->may_mark_clean, on_store_closed, life);
    else
        close_session(life);
}

static void give_up_roles(void *arg)
{
    struct life *life = arg;
    struct broker *broker = &life->broker;
    handover_free(life->handover);
    if (broker->controller)
        controller_withdraw(broker->controller);
    replicas_stop(broker->replicas);
    /* A turn later, so that those who were waiting first get their answer. */
    task_yield(next_step(life, close_doors));
}

static void stop_now(void *arg)
{
    struct life *life = arg;
    if (life->phase == STOPPING)
        return;
    life->phase = STOPPING;
    if (life->broker.membership)
        membership_leave(life->broker.membership);
    task_defer(next_step(life, give_up_roles));
}

static void on_fatal(void *arg, const struct problem *problem)
{
    struct life *life = arg;
    note_error(life->broker.os, "%s", problem->text);
    life->status = 1;
    stop_now(life);
}

void broker_stop(struct broker *broker)
{
    struct life *life = CONTAINER_OF(broker, struct life, broker);
    if (life->phase != SERVING || !life->is_registered ||
        !broker->config->controlled_shutdown_enable) {
        stop_now(life);
        return;
    }
    note_info(broker->os, "stopping: handing leadership over first");
    life->phase = HANDING_OVER;
    handover_start(life->handover, stop_now, life);
}

const char *broker_why_not_ready(const struct broker *broker)
{
    const struct life *life = CONTAINER_OF(broker, struct life, broker);
    if (life->phase > SERVING)
        return "it is stopping";
    if (!broker->cluster_id)
        return "it is waiting for ZooKeeper, or for its id to be free";
    if (life->loads_left)
        return "it is loading its logs";
    if (!life->is_registered)
        return "it is not registered in ZooKeeper";
    if (!metadata_broker(&broker->metadata, broker->config->broker_id))
        return "it has yet to hear from the controller";
    return NULL;
}

bool broker_is_dismantled(const struct broker *broker)
{
    return CONTAINER_OF(broker, struct life, broker)->phase == STOPPING;
}

static void on_log_lost(void *arg, struct log *log)
{
    struct life *life = arg;
    if (life->broker.replicas)
        replicas_lose_log(life->broker.replicas, log);
}

static void on_dir_failed(void *arg, const char *path, size_t dirs_left)
{
    struct life *life = arg;
    if (!dirs_left) {
        struct problem problem;
        problem_set(&problem, "stopping, as no log directory is left; mend the disk under %s",
                    path);
        on_fatal(life, &problem);
    } else if (life->phase == SERVING || life->phase == HANDING_OVER) {
        membership_report_dir_failure(life->broker.membership);
    }
}

static void note_listeners(const struct broker *broker)
{
    struct buf text = {0};
    VEC_EACH (listener, &broker->config->listeners)
        buf_printf(&text, "%s%s://%s:%d", text.len ? ", " : "", listener->name, listener->host,
                   listener->port);
    note_info(broker->os, "broker %d is serving on %s", broker->config->broker_id, buf_text(&text));
    buf_free(&text);
}

static void on_registered(void *arg, int64_t broker_epoch)
{
    struct life *life = arg;
    struct broker *broker = &life->broker;
    life->is_registered = true;
    life->may_mark_clean = true;
    replicas_registered(broker->replicas, broker_epoch);
    if (life->phase == STARTING) {
        life->phase = SERVING;
        life->handover = handover_new(&broker->net, broker->config, &broker->metadata,
                                      broker->membership, broker->replicas);
        server_accept(life->server, dispatcher_serve, broker->dispatcher);
        note_listeners(broker);
    }
    missed_deletions_catch_up(life->missed_deletions);
    controller_stand(broker->controller);
}

static void on_unregistered(void *arg)
{
    struct life *life = arg;
    life->is_registered = false;
    replicas_unregistered(life->broker.replicas);
    controller_withdraw(life->broker.controller);
}

static void build_serving_parts(struct life *life)
{
    struct broker *broker = &life->broker;
    struct broker_config *config = broker->config;
    broker->replicas = replicas_new(&(struct replicas_parts){.config = config,
                                                             .net = &broker->net,
                                                             .server = life->server,
                                                             .store = broker->store,
                                                             .metadata = &broker->metadata,
                                                             .live_config = broker->live_config,
                                                             .zk = broker->zk});
    life->missed_deletions = missed_deletions_new(broker->zk, &broker->metadata);
    broker->topic_creator = topic_creator_new(broker->os, broker->zk, config, &broker->metadata);
    broker->controller =
        controller_new(&broker->net, broker->zk, config, broker->live_config, &broker->metadata);
    broker->groups = groups_start(broker->os, config, &broker->metadata, broker->replicas,
                                  broker->live_config, broker->zk);
    broker->producer_ids =
        producer_ids_new(&broker->net, config, &broker->metadata, broker->membership);
    broker->txns =
        txns_start(&broker->net, config, &broker->metadata, broker->replicas, broker->zk);
    broker->verifier =
        verifier_new(&broker->net, config, &broker->metadata, broker->replicas, broker->txns);
    broker->fetch_sessions = fetch_sessions_new(broker->os, config);
    broker->quotas = quotas_new(broker->os, config, live_config_clients(broker->live_config));
    broker->dispatcher = dispatcher_new(broker);
}

static void on_part_loaded(void *arg)
{
    struct life *life = arg;
    if (--life->loads_left || life->phase != STARTING)
        return;
    build_serving_parts(life);
    membership_register(life->broker.membership, store_was_clean(life->broker.store));
}

static void on_settings_changed(void *arg, const char *topic)
{
    if (!topic)
        keyring_refresh(arg);
}

/* Only now is it known where the certificates are, as ZooKeeper may say that they have moved. */
static void on_settings_loaded(void *arg)
{
    struct life *life = arg;
    struct net *net = &life->broker.net;
    struct problem problem;
    net->keyring = keyring_load(net, life->broker.config, &problem);
    if (!net->keyring) {
        on_fatal(life, &problem);
        return;
    }
    net->tls_client = keyring_client(net->keyring);
    life->settings_observer =
        (struct live_config_observer){.on_change = on_settings_changed, .arg = net->keyring};
    live_config_observe(life->broker.live_config, &life->settings_observer);
    keyring_refresh(net->keyring);
    on_part_loaded(life);
}

static void on_store_loaded(void *arg, const struct problem *problem)
{
    struct life *life = arg;
    if (life->phase != STARTING)
        return;
    if (problem) {
        on_fatal(life, problem);
        return;
    }
    life->may_mark_clean = store_was_clean(life->broker.store);
    on_part_loaded(life);
}

static void on_identity(void *arg, int32_t broker_id, const char *cluster_id)
{
    struct life *life = arg;
    struct broker *broker = &life->broker;
    broker->config->broker_id = broker_id;
    broker->cluster_id = xstrdup(cluster_id);
    broker->zk = membership_zk(broker->membership);
    life->loads_left = 2 + broker->config->uses_acls;
    if (broker->config->uses_acls)
        broker->authorizer =
            authorizer_start(broker->os, broker->zk, broker->config, on_part_loaded, life);
    broker->live_config =
        live_config_start(broker->os, broker->zk, broker->config, on_settings_loaded, life);
    store_load(broker->store, broker_id, broker->cluster_id, on_store_loaded, life);
}

/* The ports and the directories' locks come first, so that a second broker changes nothing. */
static bool claim_resources(struct life *life, struct problem *problem)
{
    struct broker *broker = &life->broker;
    life->server = server_open(&broker->net, broker->config, problem);
    if (life->server)
        broker->store =
            store_open(broker->os, broker->config,
                       (struct store_observer){on_log_lost, on_dir_failed, life}, problem);
    return broker->store != NULL;
}

struct broker *broker_start(struct os *os, struct broker_config *config, broker_exit_cb *exited,
                            void *arg)
{
    struct life *life = NEW(struct life);
    life->exited = exited;
    life->exited_arg = arg;
    struct broker *broker = &life->broker;
    broker->os = os;
    broker->config = config;
    net_init(&broker->net, os);
    broker->net.connect_timeout_ms = config->socket_connection_setup_timeout_ms;
    if (config_listener(config, config->inter_broker_listener_name)->uses_sasl)
        broker->net.login = &config->own_login;
    metadata_init(&broker->metadata);

    struct problem problem;
    if (!claim_resources(life, &problem)) {
        on_fatal(life, &problem);
        return broker;
    }
    struct store_identity stored = store_identity(broker->store);
    broker->membership =
        membership_start(os, &(struct membership_options){.config = config,
                                                          .net = &broker->net,
                                                          .stored_broker_id = stored.broker_id,
                                                          .stored_cluster_id = stored.cluster_id,
                                                          .stored_in = stored.path,
                                                          .on_identity = on_identity,
                                                          .on_registered = on_registered,
                                                          .on_unregistered = on_unregistered,
                                                          .on_fatal = on_fatal,
                                                          .arg = life});
    return broker;
}
