#include "net/stream.h"

#include <errno.h>

#include "net/tls/keyring.h"
#include "net/tls/link.h"
#include "os/file.h"

enum {
    TLS_COST_FACTOR = 2 /* Of a byte, over a plain one. */
};

/* The bytes are kept, as the page cache could lose them again before they are sent. */
struct cold_range {
    struct os *os;
    struct stream *stream; /* NULL once that is closed. */
    struct file_range range;
    ssize_t result;
    bool is_read;
    char bytes[];
};

struct loan {
    struct offload offload;
    struct stream_errand errand;
    struct stream_holdings holdings; /* As they were before. */
    struct net_scratch *scratch;
    struct file_range missed; /* What the I/O thread's last read did not find in the page cache. */
};

struct stream {
    struct net *net;
    struct socket *socket;
    struct tls_link *tls; /* NULL for a plain one. It drives the socket. */
    socket_cb *ready;
    void *arg;
    unsigned wanted;
    struct cold_range *cold;
    struct loan *loan;
};

static struct stream *stream_new(struct net *net, struct socket *socket, struct tls_door *door,
                                 const char *host, int port)
{
    struct stream *stream = NEW(struct stream);
    *stream = (struct stream){
        .net = net, .socket = socket, .tls = door ? tls_link_new(door, socket, host, port) : NULL};
    return stream;
}

struct stream *stream_accept(struct net *net, struct socket *socket,
                             const struct listener_config *listener)
{
    return stream_new(net, socket, listener->uses_tls ? keyring_door(net->keyring, listener) : NULL,
                      NULL, 0);
}

struct stream *stream_connect(struct net *net, const char *host, int port)
{
    return stream_new(net, socket_connect(net->os, host, port), net->tls_client, host, port);
}

void stream_on_ready(struct stream *stream, socket_cb *ready, void *arg)
{
    stream->ready = ready;
    stream->arg = arg;
    if (stream->tls)
        tls_link_on_ready(stream->tls, ready, arg);
    else
        socket_on_ready(stream->socket, ready, arg);
}

void stream_want(struct stream *stream, unsigned states)
{
    stream->wanted = states;
    if (stream->loan)
        return;
    if (stream->cold && !stream->cold->is_read)
        states &= ~(unsigned)SOCKET_WRITABLE;
    if (stream->tls)
        tls_link_want(stream->tls, states);
    else
        socket_want(stream->socket, states);
}

int stream_error(struct stream *stream)
{
    return stream->tls ? tls_link_error(stream->tls) : socket_error(stream->socket);
}

bool stream_is_shaking_hands(const struct stream *stream)
{
    return stream->tls && !stream->loan && tls_link_is_shaking_hands(stream->tls);
}

const char *stream_principal(const struct stream *stream)
{
    return stream->tls ? tls_link_principal(stream->tls) : NULL;
}

struct net_scratch *stream_scratch(const struct stream *stream)
{
    return stream->loan ? stream->loan->scratch : &stream->net->scratch[0];
}

ssize_t stream_receive(struct stream *stream, void *into, size_t len)
{
    return stream->tls ? tls_link_receive(stream->tls, &stream_scratch(stream)->sealed, into, len)
                       : socket_receive(stream->socket, into, len);
}

ssize_t stream_send(struct stream *stream, const void *from, size_t len, bool more)
{
    return stream->tls ? tls_link_send(stream->tls, &stream_scratch(stream)->sealed,
                                       (struct slice){from, len}, more)
                       : socket_send(stream->socket, from, len, more);
}

bool stream_is_plain(const struct stream *stream)
{
    return !stream->tls;
}

ssize_t stream_send_file(struct stream *stream, int fd, int64_t position, size_t len)
{
    INVARIANT(!stream->tls);
    return socket_send_file(stream->socket, fd, position, len);
}

static void read_cold(void *arg)
{
    struct cold_range *cold = arg;
    cold->result = file_read(cold->os, cold->range.file->fd, cold->bytes, cold->range.len,
                             cold->range.position);
}

static void forget_cold(struct cold_range *cold)
{
    shared_file_unpin(cold->range.file);
    free(cold);
}

static void cold_read(void *arg)
{
    struct cold_range *cold = arg;
    cold->is_read = true;
    if (cold->stream)
        stream_want(cold->stream, cold->stream->wanted);
    else
        forget_cold(cold);
}

static void start_cold(struct stream *stream, struct file_range range)
{
    struct cold_range *cold = stream->cold = xmalloc(sizeof *cold + range.len);
    *cold = (struct cold_range){.os = stream->net->os, .stream = stream, .range = range};
    shared_file_pin(range.file);
    os_submit(cold->os, LANE_URGENT, read_cold, cold_read, cold);
}

ssize_t stream_read_file(struct stream *stream, struct file_range range, void *into)
{
    struct cold_range *cold = stream->cold;
    if (cold && !cold->is_read)
        return -EAGAIN;
    bool is_at_hand =
        cold && cold->range.file == range.file && cold->range.position == range.position;
    ssize_t count = is_at_hand ? min_i64(cold->result, (int64_t)range.len)
                               : file_read_cached(stream->net->os, range.file->fd, into, range.len,
                                                  range.position);
    if (is_at_hand && count > 0)
        memcpy(into, cold->bytes, (size_t)count);
    if (cold) {
        forget_cold(cold);
        stream->cold = NULL;
    }
    /* A miss starts readahead, so the next try may hit. Bytes read for it then would go stale. */
    if (stream->loan)
        stream->loan->missed = count == -EAGAIN ? range : (struct file_range){0};
    else if (count == -EAGAIN)
        start_cold(stream, range);
    return count ? count : -EIO;
}

struct stream_holdings stream_holdings(const struct stream *stream)
{
    if (stream->loan)
        return stream->loan->holdings;
    struct stream_holdings holdings = {.output_bytes = stream->cold ? stream->cold->range.len : 0};
    if (stream->tls && tls_link_is_open(stream->tls)) {
        holdings.input_bytes = tls_link_input_bytes(stream->tls);
        holdings.output_bytes += tls_link_output_bytes(stream->tls);
    }
    return holdings;
}

bool stream_is_lent(const struct stream *stream)
{
    return stream->loan != NULL;
}

bool stream_is_worth_lending(const struct stream *stream, unsigned purpose, size_t bytes)
{
    struct os *os = stream->net->os;
    if (!os->io_threads || stream->cold || (stream->tls && !tls_link_is_open(stream->tls)))
        return false;
    size_t cost = stream->tls ? bytes * TLS_COST_FACTOR : bytes;
    /* A small receive costs less than to keep epoll from reporting it meanwhile. */
    return purpose == SOCKET_WRITABLE ? offload_call_pays(os, cost) : offload_pays(os, cost);
}

static void on_ready_while_lent(void *arg, unsigned ready)
{
    struct stream *stream = arg;
    if (ready & SOCKET_BROKEN)
        offload_finish(&stream->loan->offload);
    else
        socket_want(stream->socket, 0);
}

static void run_errand(void *arg, size_t thread)
{
    struct stream *stream = arg;
    stream->loan->scratch = &stream->net->scratch[thread];
    stream->loan->errand.work(stream->loan->errand.arg, stream);
}

static void end_loan(void *arg)
{
    struct stream *stream = arg;
    struct loan loan = *stream->loan;
    free(stream->loan);
    stream->loan = NULL;
    if (stream->tls)
        tls_link_take_back(stream->tls);
    else
        socket_on_ready(stream->socket, stream->ready, stream->arg);
    if (loan.missed.len)
        start_cold(stream, loan.missed);
    stream_want(stream, stream->wanted);
    loan.errand.done(loan.errand.arg);
    if (stream->ready)
        stream->ready(stream->arg, loan.errand.purpose | (stream->wanted & SOCKET_WRITABLE));
}

void stream_lend(struct stream *stream, struct stream_errand errand)
{
    struct loan *loan = NEW(struct loan);
    *loan = (struct loan){
        .offload = {.os = stream->net->os, .work = run_errand, .done = end_loan, .arg = stream},
        .errand = errand,
        .holdings = stream_holdings(stream)};
    stream->loan = loan;
    if (stream->tls)
        tls_link_lend(stream->tls);
    /* A send is mostly over before anything arrives, and then epoll need not be told of it. */
    socket_on_ready(stream->socket, on_ready_while_lent, stream);
    socket_want(stream->socket, stream->wanted & SOCKET_READABLE & ~errand.purpose);
    offload_start(&loan->offload);
}

void stream_take_back(struct stream *stream)
{
    stream->ready = NULL;
    if (stream->loan)
        offload_finish(&stream->loan->offload);
}

const char *stream_peer_host(const struct stream *stream)
{
    return socket_peer_host(stream->socket);
}

static void stream_free(struct stream *stream)
{
    if (stream->cold && stream->cold->is_read)
        forget_cold(stream->cold);
    else if (stream->cold)
        stream->cold->stream = NULL;
    free(stream);
}

void stream_close(struct stream *stream)
{
    stream_take_back(stream);
    if (stream->tls)
        tls_link_close(stream->tls);
    else
        socket_close(stream->socket);
    stream_free(stream);
}

void stream_reset(struct stream *stream)
{
    stream_take_back(stream);
    if (stream->tls)
        tls_link_reset(stream->tls);
    else
        socket_reset(stream->socket);
    stream_free(stream);
}
