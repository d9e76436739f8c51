/* The settings kept in ZooKeeper, followed as they change: those of topics, users and client ids,
 * and the dynamic ones of brokers, which are applied to the broker's config in place. State thread
 * only. */
#pragma once
#include "config/config.h"
#include "zk/client.h"

struct client_configs;
struct live_config;

struct live_config_observer {
    /* topic is NULL after a change of the broker's settings, which may affect every topic. */
    void (*on_change)(void *arg, const char *topic);
    void *arg;
    struct list link;
};

/* loaded runs once everything has been read for the first time. */
struct live_config *live_config_start(struct os *os, struct zk_client *zk,
                                      struct broker_config *config, os_cb *loaded, void *arg);

/* list_remove() of its link ends it. */
void live_config_observe(struct live_config *live, struct live_config_observer *observer);

/* Never NULL: a topic without settings of its own gets the broker's. The pointer lasts until
 * on_change has run for that topic or for NULL. */
const struct topic_config *live_config_topic(struct live_config *live, struct slice topic);

/* Reads these topics' settings afresh, as a new topic comes without a notification. Keeps trying
 * through outages. done may be NULL; it runs once, never inside this call, and not at all after a
 * stop. */
void live_config_refresh(struct live_config *live, const struct slice *topics, size_t count,
                         os_cb *done, void *arg);

/* The same for a request, by paths under /config. There must be a live_config_scope(), and done
 * also runs when that ends. */
void live_config_reread(struct live_config *live, const char *const *paths, size_t count,
                        os_cb *done, void *arg);

/* The usable ones of a topic's own settings. NULL if they have never been read. */
const struct overrides *live_config_own(const struct live_config *live, struct slice topic);

/* Lasts as long as live. */
struct client_configs *live_config_clients(struct live_config *live);

/* As live_config_reread(), of every user and client id. */
void live_config_reread_clients(struct live_config *live, os_cb *done, void *arg);

/* For the calls of requests. It is closed, and NULL, after a stop and while ZooKeeper has been out
 * of reach for so long that no client should wait for it. */
struct zk_scope *live_config_scope(const struct live_config *live);

/* Whether a read would be sent at once. */
bool live_config_connected(const struct live_config *live);

/* Drops what is known of a deleted topic. */
void live_config_forget(struct live_config *live, struct slice topic);

/* Closes its ZooKeeper scope; the settings stay readable. */
void live_config_stop(struct live_config *live);
void live_config_free(struct live_config *live);
