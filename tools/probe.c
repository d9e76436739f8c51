#include "tools/probe.h"

#include <errno.h>

#include "net/peer.h"
#include "os/linux/loop.h"
#include "os/socket.h"
#include "wire/base/buf.h"
#include "wire/messages.h"

enum {
    METADATA_VERSION = 9,
    UNANSWERED = 1,
    REPORT_BYTES = 1024,
};

static void replied(void *arg, const struct peer_reply *reply)
{
    struct probe_answer *answer = arg;
    const struct metadata_response *metadata = reply->body;
    answer->err = reply->err;
    if (!reply->err) {
        answer->broker_count = metadata->brokers_count;
        answer->controller_id = metadata->controller_id;
    }
}

struct probe_answer probe_broker(struct net *net, const char *host, int port, int64_t timeout_ms)
{
    struct probe_answer answer = {.err = UNANSWERED, .controller_id = -1};
    struct metadata_request no_topics = {0};
    struct peer *peer = peer_open(net, host, port, "odradek");
    peer_send(peer, API_METADATA, METADATA_VERSION, &no_topics, timeout_ms, replied, &answer);
    while (answer.err == UNANSWERED)
        loop_turn(net->os);
    peer_close(peer);
    return answer;
}

struct inquiry {
    struct socket *socket;
    struct buf report;
    struct timer patience; /* Stopped once the inquiry is over. */
};

static void inquiry_ready(void *arg, unsigned ready)
{
    struct inquiry *inquiry = arg;
    ssize_t count;
    if (ready == SOCKET_WRITABLE) {
        count = socket_send(inquiry->socket, "srvr", strlen("srvr"), false);
        socket_want(inquiry->socket, SOCKET_READABLE);
    } else {
        char bytes[REPORT_BYTES];
        count = socket_receive(inquiry->socket, bytes, sizeof bytes);
        buf_append(&inquiry->report, bytes, (size_t)max_i64(count, 0));
    }
    if (count <= 0 && count != -EAGAIN)
        timer_stop(&inquiry->patience);
}

static void do_nothing(UNUSED void *arg)
{
}

bool probe_zookeeper(struct os *os, const char *host, int port, int64_t timeout_ms)
{
    struct inquiry inquiry = {.socket = socket_connect(os, host, port)};
    socket_on_ready(inquiry.socket, inquiry_ready, &inquiry);
    socket_want(inquiry.socket, SOCKET_WRITABLE);
    timer_init(&inquiry.patience, os, do_nothing, NULL);
    timer_start(&inquiry.patience, timeout_ms);
    while (timer_running(&inquiry.patience))
        loop_turn(os);
    socket_close(inquiry.socket);
    bool serving = strstr(buf_text(&inquiry.report), "Mode: ") != NULL;
    buf_free(&inquiry.report);
    return serving;
}
