/* This broker's place in the cluster: its ZooKeeper client, its identity and its registration,
 * which it renews whenever it is lost. State thread only. */
#pragma once
#include "wire/base/problem.h"
#include "zk/client.h"

struct broker_config;
struct membership;
struct net;

struct membership_options {
    const struct broker_config *config; /* With the ports that were bound in place of 0. */
    struct net *net;
    /* From meta.properties: -1 and NULL on a new disk. */
    int32_t stored_broker_id;
    const char *stored_cluster_id;
    const char *stored_in;

    /* Once: the base paths exist, the cluster is the stored one, and no other broker has the id.
     * Until then nothing on disk was changed. */
    void (*on_identity)(void *arg, int32_t broker_id, const char *cluster_id);
    void (*on_registered)(void *arg, int64_t broker_epoch);
    void (*on_unregistered)(void *arg);
    /* The broker cannot go on. */
    void (*on_fatal)(void *arg, const struct problem *problem);
    void *arg;
};

/* Waits for ZooKeeper for as long as it takes. The log directories must be locked, and the options'
 * strings must last until membership_stop(). */
struct membership *membership_start(struct os *os, const struct membership_options *options);

/* Scopes opened on it see a new session only once /cluster/id has been checked in that session. */
struct zk_client *membership_zk(struct membership *membership);

/* Call once, when the broker can serve. A start that is not clean may have lost writes, which the
 * registration declares. From here on the broker also watches the others for a crash. */
void membership_register(struct membership *membership, bool clean_start);

/* Call before the listeners close: the other brokers then remove the registration, and it must not
 * be renewed. No callback follows. */
void membership_leave(struct membership *membership);

/* The czxid of the latest registration, even if that has lapsed; -1 before the first. */
int64_t membership_epoch(const struct membership *membership);

/* How many there have been. */
int64_t membership_registrations(const struct membership *membership);

/* Tells the controller that a log directory failed. */
void membership_report_dir_failure(struct membership *membership);

/* Closes the session, which ends the registration. Every other scope must be closed already. */
void membership_stop(struct membership *membership, os_cb *done, void *arg);
/* Once stopped. Accepts NULL. */
void membership_free(struct membership *membership);
