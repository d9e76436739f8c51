#include "net/tls/link.h"

#include <errno.h>

#include "net/tls/session.h"
#include "os/note.h"

enum {
    HANDSHAKES_AT_ONCE = 2,
    LARGEST_RECORD_BYTES = TLS_RECORD_BYTES + TLS_RECORD_OVERHEAD_BYTES,
    BURST_BYTES = 8 * TLS_RECORD_BYTES, /* Small enough to stay in the processor's cache. */
};

enum phase {
    DIALLING,
    AWAITING_FLIGHT,
    IN_LINE,
    ON_WORKER, /* Which then owns the session and both buffers. */
    OPEN,
    FAILED,
};

struct tls_link {
    struct tls_door *door;
    struct tls_context *context;
    struct tls_session *session;
    struct socket *socket; /* NULL if it was closed while a worker had it. */
    char *host;
    int port;
    enum phase phase;
    int err;
    int step_result;
    struct list line_link;

    socket_cb *ready;
    void *arg;
    unsigned wanted;
    struct task remind; /* Reports what the socket does not know of. */

    struct buf received;
    struct buf unsent;
    /* Bytes that are encrypted, but count as sent only once the socket has taken them all. */
    size_t sealed_bytes;
    bool is_lent;
};

static void link_free(struct tls_link *link)
{
    tls_session_free(link->session);
    tls_context_unref(link->context);
    buf_free(&link->received);
    buf_free(&link->unsent);
    free(link->host);
    free(link);
}

/* rest may be part of kept. */
static void keep_only(struct buf *kept, struct slice rest)
{
    struct buf copy = {0};
    buf_append(&copy, rest.data, rest.len);
    buf_free(kept);
    *kept = copy;
}

static int send_and_keep_rest(struct tls_link *link, struct slice bytes, bool more)
{
    if (!bytes.len)
        return 0;
    ssize_t sent = socket_send(link->socket, bytes.data, bytes.len, more);
    if (sent < 0 && sent != -EAGAIN)
        return (int)sent;
    if (sent > 0 || !link->unsent.len)
        keep_only(&link->unsent, slice_skip(bytes, (size_t)max_i64(sent, 0)));
    return link->unsent.len ? -EAGAIN : 0;
}

static int flush(struct tls_link *link)
{
    return send_and_keep_rest(link, buf_slice(&link->unsent), false);
}

static bool holds_input(const struct tls_link *link)
{
    return tls_has_record(buf_slice(&link->received)) || tls_session_holds_more(link->session);
}

static void watch(struct tls_link *link)
{
    if (link->is_lent)
        return;
    unsigned states = 0;
    if (link->phase == DIALLING)
        states = SOCKET_WRITABLE;
    else if (link->phase == AWAITING_FLIGHT)
        states = link->unsent.len ? SOCKET_WRITABLE : SOCKET_READABLE;
    else if (link->phase == OPEN)
        states = link->wanted | (link->unsent.len ? SOCKET_WRITABLE : 0);
    socket_want(link->socket, states);
    if (link->phase == FAILED ||
        (link->phase == OPEN && states & SOCKET_READABLE && holds_input(link)))
        task_yield(&link->remind);
}

static int fail(struct tls_link *link, int err)
{
    link->phase = FAILED;
    link->err = err;
    watch(link);
    return err;
}

static void note_refusal(struct tls_link *link)
{
    struct tls_door *door = link->door;
    struct problem why;
    problem_set(&why, "TLS failed: %s", tls_session_failure(link->session));
    if (link->host)
        net_refused(door->net, link->host, link->port, &why);
    else
        note_sparingly(door->net->os, NOTE_WARN, "closing the connection from %s on %s: %s",
                       socket_peer_host(link->socket), door->listener, why.text);
}

static int refuse(struct tls_link *link)
{
    if (!link->is_lent)
        note_refusal(link);
    (void)flush(link); /* The alert, if there is room for it. */
    return fail(link, -EACCES);
}

static void shake_hands(void *arg)
{
    struct tls_link *link = arg;
    struct slice input = buf_slice(&link->received);
    link->step_result = tls_session_handshake(link->session, &input, &link->unsent);
    keep_only(&link->received, input);
}

static void serve_line(struct tls_door *door);

static void send_flight(struct tls_link *link)
{
    int err = flush(link);
    if (err && err != -EAGAIN)
        fail(link, err);
    else
        watch(link);
}

static void hands_shaken(void *arg)
{
    struct tls_link *link = arg;
    link->door->handshakes_running--;
    serve_line(link->door);
    if (!link->socket) {
        link_free(link);
    } else if (link->step_result == -EPROTO) {
        refuse(link);
    } else {
        link->phase = link->step_result ? AWAITING_FLIGHT : OPEN;
        send_flight(link);
    }
}

static void serve_line(struct tls_door *door)
{
    for (struct tls_link *link; door->handshakes_running < HANDSHAKES_AT_ONCE &&
                                (link = LIST_POP(&door->line, struct tls_link, line_link));) {
        door->handshakes_running++;
        link->phase = ON_WORKER;
        os_submit(door->net->os, LANE_URGENT, shake_hands, hands_shaken, link);
    }
}

static void join_line(struct tls_link *link)
{
    link->phase = IN_LINE;
    watch(link);
    list_append(&link->door->line, &link->line_link);
    serve_line(link->door);
}

static void receive_flight(struct tls_link *link)
{
    char bytes[LARGEST_RECORD_BYTES];
    ssize_t count = socket_receive(link->socket, bytes, sizeof bytes);
    if (count == -EAGAIN)
        return;
    if (count <= 0) {
        fail(link, count ? (int)count : -ECONNRESET);
        return;
    }
    buf_append(&link->received, bytes, (size_t)count);
    if (tls_has_record(buf_slice(&link->received)))
        join_line(link);
}

static void report(struct tls_link *link, unsigned states)
{
    if (states && link->ready)
        link->ready(link->arg, states);
}

static void on_socket_ready(void *arg, unsigned states)
{
    struct tls_link *link = arg;
    if (link->phase == OPEN) {
        if (states & SOCKET_WRITABLE && link->unsent.len)
            send_flight(link);
        report(link, states & (SOCKET_BROKEN |
                               (link->unsent.len ? link->wanted & SOCKET_READABLE : link->wanted)));
    } else if (states & SOCKET_BROKEN) {
        report(link, SOCKET_BROKEN);
    } else if (link->phase == DIALLING) {
        join_line(link);
    } else if (link->phase == AWAITING_FLIGHT && link->unsent.len) {
        send_flight(link);
    } else if (link->phase == AWAITING_FLIGHT) {
        receive_flight(link);
    }
}

static void remind(void *arg)
{
    struct tls_link *link = arg;
    watch(link);
    if (link->phase == FAILED)
        report(link, SOCKET_BROKEN);
    else if (holds_input(link))
        report(link, link->wanted & SOCKET_READABLE);
}

struct tls_link *tls_link_new(struct tls_door *door, struct socket *socket, const char *host,
                              int port)
{
    struct tls_link *link = NEW(struct tls_link);
    *link = (struct tls_link){.door = door,
                              .context = tls_context_ref(door->context),
                              .session = tls_session_new(door->context, host),
                              .socket = socket,
                              .host = host ? xstrdup(host) : NULL,
                              .port = port,
                              .phase = host ? DIALLING : AWAITING_FLIGHT};
    task_init(&link->remind, door->net->os, remind, link);
    socket_on_ready(socket, on_socket_ready, link);
    watch(link);
    return link;
}

void tls_link_on_ready(struct tls_link *link, socket_cb *ready, void *arg)
{
    link->ready = ready;
    link->arg = arg;
}

void tls_link_want(struct tls_link *link, unsigned states)
{
    link->wanted = states;
    watch(link);
}

int tls_link_error(struct tls_link *link)
{
    return link->err ? link->err : socket_error(link->socket);
}

bool tls_link_is_shaking_hands(const struct tls_link *link)
{
    return link->phase > DIALLING && link->phase < OPEN;
}

const char *tls_link_principal(const struct tls_link *link)
{
    return link->phase == OPEN ? tls_session_principal(link->session) : NULL;
}

static int unopened_error(const struct tls_link *link)
{
    return link->err ? link->err : -EAGAIN;
}

ssize_t tls_link_receive(struct tls_link *link, struct buf *scratch, void *into, size_t len)
{
    if (link->phase != OPEN)
        return unopened_error(link);
    /* No more than into can take, so that what is left over stays small. */
    size_t room = min_size(len, 2 * (size_t)BURST_BYTES) + LARGEST_RECORD_BYTES;
    scratch->len = 0;
    buf_append(scratch, link->received.data, link->received.len);
    ssize_t count = -EAGAIN;
    if (scratch->len < room) {
        room -= scratch->len;
        count = socket_receive(link->socket, buf_reserve(scratch, room), room);
        scratch->len += (size_t)max_i64(count, 0);
    }

    struct slice input = buf_slice(scratch);
    size_t unsent_before = link->unsent.len;
    ssize_t plain = tls_session_decrypt(link->session, &input, into, len, &link->unsent);
    keep_only(&link->received, input);
    if (plain == -EPROTO)
        return refuse(link);
    /* Only a refused renegotiation is answered, and a peer could ask for ever without reading. */
    if (unsent_before && link->unsent.len > unsent_before)
        return fail(link, -ECONNABORTED);
    watch(link);
    return plain == -EAGAIN && count <= 0 ? count : plain;
}

ssize_t tls_link_send(struct tls_link *link, struct buf *scratch, struct slice plain, bool more)
{
    if (link->phase != OPEN)
        return unopened_error(link);
    int err = flush(link);
    if (!err && !link->sealed_bytes) {
        link->sealed_bytes = min_size(plain.len, BURST_BYTES);
        scratch->len = 0;
        if (tls_session_encrypt(link->session, (struct slice){plain.data, link->sealed_bytes},
                                scratch))
            return refuse(link);
        err = send_and_keep_rest(link, buf_slice(scratch), more || link->sealed_bytes < plain.len);
    }
    if (err)
        return err;
    size_t sent = min_size(link->sealed_bytes, plain.len);
    link->sealed_bytes -= sent;
    return (ssize_t)sent;
}

bool tls_link_is_open(const struct tls_link *link)
{
    return link->phase == OPEN;
}

size_t tls_link_input_bytes(const struct tls_link *link)
{
    return link->received.capacity;
}

size_t tls_link_output_bytes(const struct tls_link *link)
{
    return link->unsent.capacity;
}

void tls_link_lend(struct tls_link *link)
{
    INVARIANT(link->phase == OPEN);
    link->is_lent = true;
    task_cancel(&link->remind);
}

void tls_link_take_back(struct tls_link *link)
{
    link->is_lent = false;
    socket_on_ready(link->socket, on_socket_ready, link);
    if (link->err == -EACCES)
        note_refusal(link);
}

static void end(struct tls_link *link, void (*close)(struct socket *socket))
{
    close(link->socket);
    link->socket = NULL;
    task_cancel(&link->remind);
    list_remove(&link->line_link);
    if (link->phase != ON_WORKER)
        link_free(link);
}

void tls_link_close(struct tls_link *link)
{
    if (link->phase == OPEN && !link->unsent.len) {
        tls_session_say_goodbye(link->session, &link->unsent);
        (void)flush(link);
    }
    end(link, socket_close);
}

void tls_link_reset(struct tls_link *link)
{
    end(link, socket_reset);
}
