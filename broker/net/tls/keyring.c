#include "net/tls/keyring.h"

#include <inttypes.h>

#include "net/tls/renewal.h"
#include "os/note.h"

enum {
    LOOK_INTERVAL_MS = 2000,
    DAY_MS = 24 * 60 * 60 * 1000,
};

/* One TLS listener. */
struct ring {
    const struct listener_config *listener;
    struct tls_door *door;
    struct tls_door *client; /* Of the inter-broker listener only. */
    struct tls_digest in_use;
    struct tls_digest last_tried;
};

struct keyring {
    struct os *os;
    const struct broker_config *config;
    VEC(struct ring) rings;
    struct timer next_look;
    bool is_looking;
    bool must_look_again;
    bool stopped;
};

/* A renewal for each ring. */
struct review {
    struct keyring *keyring;
    struct os *os;
    keyring_verdict_cb *done;
    void *arg;
    size_t count;
    struct renewal renewals[];
};

static struct review *review_new(struct keyring *keyring, const struct broker_config *config)
{
    size_t count = keyring->rings.count;
    struct review *review = xmalloc(sizeof *review + count * sizeof(struct renewal));
    *review = (struct review){.keyring = keyring, .os = keyring->os, .count = count};
    for (size_t i = 0; i < count; i++) {
        const struct ring *ring = &keyring->rings.items[i];
        struct tls_contexts old = {ring->door->context,
                                   ring->client ? ring->client->context : NULL};
        renewal_init(&review->renewals[i], keyring->os, config, ring->listener, old);
        review->renewals[i].digest = ring->in_use;
    }
    return review;
}

static void review_run(void *arg)
{
    struct review *review = arg;
    for (size_t i = 0; i < review->count; i++)
        renewal_run(&review->renewals[i], review->os);
}

static const struct problem *first_refusal(const struct review *review)
{
    for (size_t i = 0; i < review->count; i++) {
        if (review->renewals[i].outcome == RENEWAL_REFUSED)
            return &review->renewals[i].refusal;
    }
    return NULL;
}

static void review_free(struct review *review)
{
    for (size_t i = 0; i < review->count; i++)
        renewal_destroy(&review->renewals[i]);
    free(review);
}

static void replace_context(struct tls_door *door, struct tls_context *context)
{
    tls_context_unref(door->context);
    door->context = tls_context_ref(context);
}

static void adopt(struct os *os, struct ring *ring, const struct renewal *renewal)
{
    struct tls_context *server = renewal->fresh.server;
    replace_context(ring->door, server);
    if (ring->client)
        replace_context(ring->client, renewal->fresh.client);
    ring->in_use = renewal->digest;

    int64_t left_ms = server->expires_ms - os->wall_ms;
    if (left_ms < 0)
        note_warn(os, "the listener %s has the certificate of '%.*s', which has expired; renew it",
                  ring->listener->name, SLICE_ARGS(buf_slice(&server->subject)));
    else
        note_info(os, "the listener %s has the certificate of '%.*s', for %" PRId64 " more days",
                  ring->listener->name, SLICE_ARGS(buf_slice(&server->subject)), left_ms / DAY_MS);
}

/* What was refused is tried again, as time can mend it, but is noted once. */
static void refuse(struct os *os, struct ring *ring, const struct renewal *renewal)
{
    if (memcmp(&ring->last_tried, &renewal->digest, sizeof renewal->digest) != 0)
        note_error(os, "%s. The earlier certificates stay in use", renewal->refusal.text);
}

static void looked(void *arg)
{
    struct review *review = arg;
    struct keyring *keyring = review->keyring;
    for (size_t i = 0; i < review->count; i++) {
        struct ring *ring = &keyring->rings.items[i];
        const struct renewal *renewal = &review->renewals[i];
        if (renewal->outcome == RENEWAL_READY)
            adopt(keyring->os, ring, renewal);
        else if (renewal->outcome == RENEWAL_REFUSED)
            refuse(keyring->os, ring, renewal);
        ring->last_tried = renewal->digest;
    }
    review_free(review);
    keyring->is_looking = false;
    if (!keyring->stopped)
        timer_start(&keyring->next_look, keyring->must_look_again ? 0 : LOOK_INTERVAL_MS);
}

void keyring_refresh(struct keyring *keyring)
{
    keyring->must_look_again = keyring->is_looking;
    if (keyring->is_looking || keyring->stopped || !keyring->rings.count)
        return;
    keyring->is_looking = true;
    timer_stop(&keyring->next_look);
    os_submit(keyring->os, LANE_URGENT, review_run, looked, review_new(keyring, keyring->config));
}

static void on_next_look(void *arg)
{
    keyring_refresh(arg);
}

struct keyring *keyring_load(struct net *net, const struct broker_config *config,
                             struct problem *problem)
{
    struct os *os = net->os;
    struct keyring *keyring = NEW(struct keyring);
    *keyring = (struct keyring){.os = os, .config = config};
    timer_init(&keyring->next_look, os, on_next_look, keyring);
    VEC_EACH (listener, &config->listeners) {
        bool is_for_brokers = strcmp(listener->name, config->inter_broker_listener_name) == 0;
        if (listener->uses_tls)
            VEC_PUSH(
                &keyring->rings,
                (struct ring){.listener = listener,
                              .door = tls_door_new(net, listener->name, NULL),
                              .client = is_for_brokers ? tls_door_new(net, NULL, NULL) : NULL});
    }

    struct review *review = review_new(keyring, config);
    review_run(review);
    const struct problem *refusal = first_refusal(review);
    for (size_t i = 0; !refusal && i < review->count; i++)
        adopt(os, &keyring->rings.items[i], &review->renewals[i]);
    if (refusal) {
        *problem = *refusal;
        keyring_free(keyring);
        keyring = NULL;
    }
    review_free(review);
    return keyring;
}

struct tls_door *keyring_door(const struct keyring *keyring, const struct listener_config *listener)
{
    const struct ring *ring = keyring->rings.items;
    while (ring->listener != listener)
        INVARIANT(++ring < keyring->rings.items + keyring->rings.count);
    return ring->door;
}

struct tls_door *keyring_client(const struct keyring *keyring)
{
    VEC_EACH (ring, &keyring->rings) {
        if (ring->client)
            return ring->client;
    }
    return NULL;
}

static void tried(void *arg)
{
    struct review *review = arg;
    review->done(review->arg, first_refusal(review));
    review_free(review);
}

void keyring_try(struct keyring *keyring, const struct broker_config *proposed,
                 keyring_verdict_cb *done, void *arg)
{
    struct review *review = review_new(keyring, proposed);
    review->done = done;
    review->arg = arg;
    if (review->count)
        os_submit(keyring->os, LANE_URGENT, review_run, tried, review);
    else
        tried(review);
}

void keyring_stop(struct keyring *keyring)
{
    if (!keyring)
        return;
    keyring->stopped = true;
    timer_stop(&keyring->next_look);
}

void keyring_free(struct keyring *keyring)
{
    if (!keyring)
        return;
    keyring_stop(keyring);
    VEC_EACH (ring, &keyring->rings) {
        tls_door_free(ring->door);
        tls_door_free(ring->client);
    }
    VEC_FREE(&keyring->rings);
    free(keyring);
}
