#include "cluster/peers.h"

#include <errno.h>

#include "cluster/metadata.h"
#include "config/config.h"

struct known_peer {
    int32_t broker_id;
    struct peer *peer;
};

struct peers {
    struct net *net;
    const struct broker_config *config;
    const struct metadata *metadata;
    struct metadata_observer observer;
    char *client_id;
    struct map by_id;
};

static const struct broker_address *address_of(const struct peers *peers, int32_t broker_id)
{
    return metadata_address(peers->metadata, broker_id, peers->config->inter_broker_listener_name);
}

static void drop(struct peers *peers, struct known_peer *known, int err)
{
    map_remove(&peers->by_id, SLICE_OF(known->broker_id));
    peer_abandon(known->peer, err);
    free(known);
}

static void on_metadata(void *arg)
{
    struct peers *peers = arg;
    MAP_EACH (known, &peers->by_id, struct known_peer) {
        const struct broker_address *address = address_of(peers, known->broker_id);
        if (!address || !peer_is_at(known->peer, address->host, address->port))
            drop(peers, known, -ESTALE);
    }
}

struct peers *peers_new(struct net *net, const struct broker_config *config,
                        struct metadata *metadata, const char *purpose)
{
    struct peers *peers = NEW(struct peers);
    *peers = (struct peers){.net = net,
                            .config = config,
                            .metadata = metadata,
                            .observer = {.on_update = on_metadata, .arg = peers},
                            .client_id = xprintf("broker-%d-%s", config->broker_id, purpose)};
    metadata_observe(metadata, &peers->observer);
    return peers;
}

bool peers_can_reach(const struct peers *peers, int32_t broker_id)
{
    return address_of(peers, broker_id) != NULL;
}

void peers_send(struct peers *peers, int32_t broker_id, int16_t api_key, int16_t version,
                const void *body, peer_reply_cb *done, void *arg)
{
    struct known_peer *known = map_get(&peers->by_id, SLICE_OF(broker_id));
    if (!known) {
        const struct broker_address *address = address_of(peers, broker_id);
        INVARIANT(address);
        known = NEW(struct known_peer);
        known->broker_id = broker_id;
        known->peer = peer_open(peers->net, address->host, address->port, peers->client_id);
        map_add(&peers->by_id, SLICE_OF(known->broker_id), known);
    }
    peer_send(known->peer, api_key, version, body, peers->config->request_timeout_ms, done, arg);
}

void peers_free(struct peers *peers)
{
    list_remove(&peers->observer.link);
    MAP_EACH (known, &peers->by_id, struct known_peer)
        drop(peers, known, -ECANCELED);
    map_free(&peers->by_id);
    free(peers->client_id);
    free(peers);
}
