/* Builds a listener's contexts from its settings, and judges whether they may succeed those in use.
 */
#pragma once
#include "config/config.h"
#include "net/tls/context.h"

struct tls_contexts {
    struct tls_context *server;
    struct tls_context *client; /* Of the inter-broker listener only. */
};

struct renewal {
    const struct listener_config *listener;
    struct tls_settings settings;
    const char *own_host; /* Of the inter-broker listener only. */
    bool allows_dn_changes;
    bool allows_san_changes;
    struct tls_contexts old;  /* Empty at the start. */
    struct tls_digest digest; /* Of what is in use, and afterwards of this try. */

    enum {
        RENEWAL_UNCHANGED,
        RENEWAL_READY,
        RENEWAL_REFUSED,
    } outcome;
    struct tls_contexts fresh;
    struct problem refusal;
};

/* State thread. Takes references to old. */
void renewal_init(struct renewal *renewal, struct os *os, const struct broker_config *config,
                  const struct listener_config *listener, struct tls_contexts old);

/* Any thread. Blocks. */
void renewal_run(struct renewal *renewal, struct os *os);

/* State thread. */
void renewal_destroy(struct renewal *renewal);
