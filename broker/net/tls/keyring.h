/* The certificates of a broker's TLS listeners, kept in step with their settings and their files.
 * A change that would not work is refused, and the last good certificates stay in use.
 * State thread only. */
#pragma once
#include "config/config.h"
#include "net/tls/door.h"

struct keyring;

/* Blocks. Borrows config. Returns NULL with the reason. */
struct keyring *keyring_load(struct net *net, const struct broker_config *config,
                             struct problem *problem);

/* listener must use TLS. */
struct tls_door *keyring_door(const struct keyring *keyring,
                              const struct listener_config *listener);
/* For connections to other brokers; NULL if those are plain. */
struct tls_door *keyring_client(const struct keyring *keyring);

/* Looks for changes now, and every few seconds from then on. */
void keyring_refresh(struct keyring *keyring);

/* refusal is NULL if the settings would be taken. */
typedef void keyring_verdict_cb(void *arg, const struct problem *refusal);

/* Tries the settings of proposed, a preview of the broker's own, and keeps no pointer into it.
 * done runs once, perhaps inside this call. */
void keyring_try(struct keyring *keyring, const struct broker_config *proposed,
                 keyring_verdict_cb *done, void *arg);

/* Both accept NULL. Free it once no job is left. */
void keyring_stop(struct keyring *keyring);
void keyring_free(struct keyring *keyring);
