#include "cluster/membership.h"

#include <inttypes.h>

#include "cluster/identity.h"
#include "cluster/outage.h"
#include "cluster/registration.h"
#include "cluster/session_file.h"
#include "cluster/watchdog.h"
#include "config/config.h"
#include "os/note.h"
#include "zk/cluster_nodes.h"
#include "zk/paths.h"

struct membership {
    struct os *os;
    struct membership_options options;
    struct zk_client_options zk_options;
    struct zk_broker_node node;
    struct zk_client *zk;
    struct zk_scope *scope;
    struct task check_settings;

    struct identity identity;
    struct registration *registration;
    struct watchdog *watchdog;
    struct outage *outage;

    bool owns_disk; /* on_identity has run. */
    int64_t epoch;
    int64_t registrations;
    bool dir_failure_unreported;
};

static void save_session(struct membership *membership)
{
    session_file_write(membership->os, membership->options.config->log_dirs.items[0],
                       zk_client_credentials(membership->zk));
}

static void on_fatal(void *arg, const struct problem *problem)
{
    struct membership *membership = arg;
    membership_leave(membership);
    membership->options.on_fatal(membership->options.arg, problem);
}

static void on_id_free(void *arg)
{
    struct membership *membership = arg;
    membership->owns_disk = true;
    save_session(membership);
    membership->options.on_identity(membership->options.arg, membership->identity.broker_id,
                                    membership->identity.cluster_id);
}

static void on_registered(void *arg, int64_t broker_epoch)
{
    struct membership *membership = arg;
    membership->epoch = broker_epoch;
    membership->registrations++;
    if (membership->dir_failure_unreported)
        membership_report_dir_failure(membership);
    membership->options.on_registered(membership->options.arg, broker_epoch);
}

static void on_unregistered(void *arg)
{
    struct membership *membership = arg;
    membership->options.on_unregistered(membership->options.arg);
}

static void on_confirmed(void *arg)
{
    struct membership *membership = arg;
    if (membership->owns_disk)
        save_session(membership);
    if (!membership->registration) {
        const char *log_dir = membership->options.config->log_dirs.items[0];
        struct registration_options options = {
            .broker_id = membership->identity.broker_id,
            .node = &membership->node,
            .predecessor = session_file_read(membership->os, log_dir),
            .on_id_free = on_id_free,
            .on_registered = on_registered,
            .on_unregistered = on_unregistered,
            .on_fatal = on_fatal,
            .arg = membership,
        };
        membership->registration = registration_new(membership->os, membership->zk, &options);
    }
    zk_client_admit(membership->zk);
}

static void note_event(struct membership *membership, enum zk_event event)
{
    struct os *os = membership->os;
    switch (event) {
    case ZK_NEW_SESSION:
        note_info(os, "opened ZooKeeper session 0x%" PRIx64 ", with a timeout of %d ms",
                  (uint64_t)zk_session_id(membership->scope), zk_client_timeout_ms(membership->zk));
        break;
    case ZK_DISCONNECTED:
        note_warn(os, "lost the connection to ZooKeeper; partitions keep their leaders meanwhile");
        break;
    case ZK_RECONNECTED:
        note_info(os, "reconnected to ZooKeeper, in the same session");
        break;
    case ZK_SILENT:
        note_warn(os, "out of contact with ZooKeeper for a whole session timeout");
        break;
    case ZK_EXPIRED:
        note_warn(os, "the ZooKeeper session has expired; opening a new one");
        break;
    }
}

static void on_event(void *arg, enum zk_event event)
{
    struct membership *membership = arg;
    note_event(membership, event);
    outage_end(membership->outage);
    membership->outage = NULL;
    if (event == ZK_SILENT && membership->identity.ever_confirmed)
        membership->outage =
            outage_begin(membership->os, &membership->zk_options, membership->identity.cluster_id);
}

static struct zk_broker_node describe_broker(struct os *os, const struct broker_config *config)
{
    struct zk_broker_node node = {.rack = config->broker_rack, .protocol = config->protocol->name};
    node.endpoints = xcalloc(config->listeners.count, sizeof *node.endpoints);
    VEC_EACH (listener, &config->listeners) {
        if (!listener->advertised_host)
            continue;
        node.endpoints[node.endpoint_count++] = (struct zk_endpoint){
            .listener = listener->name,
            .security_protocol = listener->security_protocol,
            .host = *listener->advertised_host ? listener->advertised_host : os_host_name(os),
            .port = listener->advertised_port ? listener->advertised_port : listener->port,
        };
    }
    return node;
}

static void check_settings(void *arg)
{
    struct membership *membership = arg;
    struct problem problem;
    if (!identity_is_possible(&membership->options, &problem))
        on_fatal(membership, &problem);
}

struct membership *membership_start(struct os *os, const struct membership_options *options)
{
    const struct broker_config *config = options->config;
    struct membership *membership = NEW(struct membership);
    *membership = (struct membership){
        .os = os,
        .options = *options,
        .zk_options = {config->zookeeper_servers, config->zookeeper_chroot,
                       config->zookeeper_session_timeout_ms, .gated = true,
                       .access = {config->zookeeper_logins, config->zookeeper_set_acl}},
        .node = describe_broker(os, config),
        .epoch = -1,
    };
    struct zk_client *zk = membership->zk = zk_client_new(os, &membership->zk_options);
    membership->scope =
        zk_scope_open_gatekeeper(zk, (struct zk_observer){on_event, .arg = membership});
    identity_init(&membership->identity, os, zk, &membership->options,
                  (struct identity_observer){on_confirmed, on_fatal, membership});
    task_init(&membership->check_settings, os, check_settings, membership);
    task_defer(&membership->check_settings);
    return membership;
}

struct zk_client *membership_zk(struct membership *membership)
{
    return membership->zk;
}

void membership_register(struct membership *membership, bool clean_start)
{
    if (!membership->registration) /* It has left. */
        return;
    registration_take(membership->registration, clean_start);
    membership->watchdog =
        watchdog_new(membership->options.net, membership->zk, membership->identity.broker_id,
                     membership->options.config->inter_broker_listener_name);
}

int64_t membership_epoch(const struct membership *membership)
{
    return membership->epoch;
}

int64_t membership_registrations(const struct membership *membership)
{
    return membership->registrations;
}

static void dir_failure_reported(void *arg, const struct zk_result *result)
{
    struct membership *membership = arg;
    if (result->error == ZK_CONNECTION_LOST)
        membership_report_dir_failure(membership);
    else if (result->error == ZK_SESSION_ENDED)
        membership->dir_failure_unreported = true;
    else if (result->error && result->error != ZK_ABANDONED)
        note_error(membership->os,
                   "cannot report a failed log directory at " ZK_LOG_DIR_EVENTS ": %s",
                   zk_error_text(result->error));
}

void membership_report_dir_failure(struct membership *membership)
{
    membership->dir_failure_unreported = !membership->scope || !zk_session_id(membership->scope);
    if (membership->dir_failure_unreported)
        return;
    struct arena arena = {0};
    struct zk_op event = {ZK_CREATE, ZK_LOG_DIR_EVENTS "/log_dir_event_",
                          zk_log_dir_event_encode(&arena, membership->identity.broker_id),
                          .sequential = true};
    zk_multi(membership->scope, &event, 1, dir_failure_reported, membership);
    arena_free(&arena);
}

void membership_leave(struct membership *membership)
{
    task_cancel(&membership->check_settings);
    identity_stop(&membership->identity);
    registration_free(membership->registration);
    watchdog_free(membership->watchdog);
    outage_end(membership->outage);
    zk_scope_close(membership->scope);
    membership->registration = NULL;
    membership->watchdog = NULL;
    membership->outage = NULL;
    membership->scope = NULL;
}

void membership_stop(struct membership *membership, os_cb *done, void *arg)
{
    membership_leave(membership);
    zk_client_close(membership->zk, done, arg);
}

void membership_free(struct membership *membership)
{
    if (!membership)
        return;
    identity_destroy(&membership->identity);
    free(membership->node.endpoints);
    free(membership);
}
