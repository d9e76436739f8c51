/* What only the owner of a ZooKeeper client does with it. State thread only. */
#pragma once
#include "os/histogram.h"
#include "zk/access.h"
#include "zk/client.h"

/* The strings are borrowed. */
struct zk_client_options {
    const char *servers; /* host:port,host:port */
    const char *chroot;  /* Empty, or like /kafka. zk_ensure_path() creates it. */
    int32_t timeout_ms;
    /* Keeps each new session from ordinary scopes until zk_client_admit(). */
    bool gated;
    struct zk_access access;
};

struct zk_client *zk_client_new(struct os *os, const struct zk_client_options *options);

/* A scope that sees each session at once, to decide whether the others may. */
struct zk_scope *zk_scope_open_gatekeeper(struct zk_client *client, struct zk_observer observer);
void zk_client_admit(struct zk_client *client);

/* Of the current session. The timeout is the one that the server granted. */
struct zk_credentials zk_client_credentials(const struct zk_client *client);
int32_t zk_client_timeout_ms(const struct zk_client *client);

struct zk_health {
    bool connected;
    int64_t sessions;
    const struct histogram *latency; /* Of the calls that a server answered. */
};

struct zk_health zk_client_health(const struct zk_client *client);

/* Ends a session that its holder has left behind, and with it its ephemerals. Keeps trying until
 * a server answers or the client is closed. */
void zk_client_end_session(struct zk_client *client, struct zk_credentials credentials);

/* Every scope must be closed. Ends the session and frees the client; then closed runs, never
 * inside this call. */
void zk_client_close(struct zk_client *client, os_cb *closed, void *arg);
