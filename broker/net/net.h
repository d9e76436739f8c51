/* What all of a broker's connections share, so that an idle one holds no buffer.
 * State thread only. */
#pragma once
#include "net/traffic.h"
#include "os/offload.h"
#include "wire/base/blob.h"
#include "wire/base/buf.h"
#include "wire/base/problem.h"
#include "wire/sasl/scram_credential.h"

/* What is slow to work out of a SCRAM password, and the same for every broker. */
struct salted_password {
    struct scram_key inputs; /* A hash of what it was made from. */
    struct scram_key key;
};

/* Keeps nothing between calls. */
struct net_scratch {
    char *staging;     /* Where small pieces are joined for one send. */
    struct buf sealed; /* Where TLS records pass on their way in or out. */
};

struct net {
    struct os *os;
    int64_t connect_timeout_ms;        /* 0 leaves it to each request's own timeout. */
    const struct sasl_identity *login; /* For connections that we make. NULL for none. */
    struct tls_door *tls_client;       /* Likewise. */
    struct keyring *keyring;           /* For the listeners. */
    struct salted_password salted_password;
    struct problem refusal; /* Why the latest of those that failed with -EACCES did. */
    int64_t refusal_noted_ms;
    struct traffic traffic;  /* Of accepted connections. */
    const struct door *door; /* NULL unless a server is open. */
    /* Connections receive into this. Frames are views into it, and it is replaced when it is full
     * and some of them are still in use. */
    struct blob *landing;
    size_t landing_used;
    struct net_scratch scratch[1 + MOST_IO_THREADS]; /* Each thread has its own. */
};

void net_init(struct net *net, struct os *os);
void net_destroy(struct net *net);

/* Keeps, and notes, why a connection that we made was not let in or not trusted. */
void net_refused(struct net *net, const char *host, int port, const struct problem *why);
