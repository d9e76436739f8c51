#include "cluster/controller_link.h"

#include <errno.h>

#include "cluster/metadata.h"
#include "config/config.h"
#include "net/net.h"

struct controller_link {
    struct net *net;
    const struct broker_config *config;
    struct metadata *metadata;
    struct metadata_observer observer;
    char *client_id;

    struct peer *peer;
    int32_t controller_id; /* Whom peer leads to. */
    peer_reply_cb *done;   /* Set while a request is out. */
    void *arg;
    struct task failure;
    int failure_err;
};

static void finish(void *arg, const struct peer_reply *reply)
{
    struct controller_link *link = arg;
    peer_reply_cb *done = link->done;
    link->done = NULL;
    done(link->arg, reply);
}

static void report_failure(void *arg)
{
    struct controller_link *link = arg;
    finish(link, &(struct peer_reply){.err = link->failure_err});
}

static void fail_later(struct controller_link *link, int err)
{
    link->failure_err = err;
    task_defer(&link->failure);
}

static const struct broker_address *controller_address(const struct controller_link *link)
{
    return metadata_address(link->metadata, link->metadata->controller_id,
                            link->config->inter_broker_listener_name);
}

static void on_metadata(void *arg)
{
    struct controller_link *link = arg;
    const struct broker_address *address = controller_address(link);
    if (!link->peer || (address && link->controller_id == link->metadata->controller_id &&
                        peer_is_at(link->peer, address->host, address->port)))
        return;
    peer_close(link->peer);
    link->peer = NULL;
    if (link->done)
        fail_later(link, -ESTALE);
}

struct controller_link *controller_link_open(struct net *net, const struct broker_config *config,
                                             struct metadata *metadata, const char *purpose)
{
    struct controller_link *link = NEW(struct controller_link);
    link->net = net;
    link->config = config;
    link->metadata = metadata;
    link->client_id = xprintf("broker-%d-%s", config->broker_id, purpose);
    link->observer = (struct metadata_observer){.on_update = on_metadata, .arg = link};
    metadata_observe(metadata, &link->observer);
    task_init(&link->failure, net->os, report_failure, link);
    return link;
}

void controller_link_send(struct controller_link *link, int16_t api_key, int16_t version,
                          const void *body, peer_reply_cb *done, void *arg)
{
    INVARIANT(!link->done);
    link->done = done;
    link->arg = arg;
    const struct broker_address *address = controller_address(link);
    if (!address) {
        fail_later(link, -EHOSTUNREACH);
        return;
    }
    if (!link->peer) {
        link->peer = peer_open(link->net, address->host, address->port, link->client_id);
        link->controller_id = link->metadata->controller_id;
    }
    peer_send(link->peer, api_key, version, body, link->config->request_timeout_ms, finish, link);
}

void controller_link_close(struct controller_link *link)
{
    if (!link)
        return;
    peer_close(link->peer);
    task_cancel(&link->failure);
    list_remove(&link->observer.link);
    free(link->client_id);
    free(link);
}
