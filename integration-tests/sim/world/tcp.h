/* What the simulated network (network.c) shares with the calls made on it (sockets.c). */
#pragma once
#include "integration-tests/sim/world/contents.h"
#include "integration-tests/sim/world/network.h"
#include "integration-tests/sim/world/process.h"
#include "os/socket.h"

enum packet_kind {
    PACKET_SYN,
    PACKET_SYN_ACK,
    PACKET_DATA,
    PACKET_FIN,
    PACKET_RESET,
};

struct packet {
    enum packet_kind kind;
    int64_t due_ms;
    struct page *page; /* If set, data points into it. */
    struct slice data;
    struct list link;
    char bytes[];
};

struct socket {
    struct host *host;
    struct process *process; /* NULL until accepted. */
    struct socket *other;    /* NULL for a listener. */
    int port;
    bool accepted;
    bool connected;
    bool closed;
    bool finished; /* The other end will send no more. */
    int err;
    int64_t opened_ms;
    void *tap_state; /* The connecting end's serves both. */

    struct list in_flight; /* Packets on their way here. */
    struct list arrived;
    struct timer arrival;
    size_t sent_here; /* Positions in the stream towards this end. */
    size_t arrived_here;
    size_t read_here;
    size_t held_from;

    struct list backlog; /* Of a listener. */
    struct list backlog_link;
    struct list link;
    struct holding holding;
    struct task report;
    unsigned wanted;
    socket_cb *ready;
    void *arg;
};

/* On its way to the other end, with room for len bytes. */
struct packet *tcp_transmit(struct socket *from, enum packet_kind kind, size_t len);
void packet_free(struct packet *packet);
void packets_drop(struct list *packets);

/* One end of a connection, or a listener. It joins the list. */
struct socket *tcp_new(struct host *host, int port, struct list *list);
/* Closes it, and tells the other end nothing. */
void tcp_forget(struct socket *socket);
void tcp_fail(struct socket *socket, int err);
/* Wakes its process if it is ready as wanted. */
void tcp_notify(struct socket *socket);

size_t tcp_readable_bytes(const struct socket *socket);
bool tcp_at_end(const struct socket *socket);
size_t tcp_room_to_send(const struct socket *socket);
