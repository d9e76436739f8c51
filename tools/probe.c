#include "tools/probe.h"

#include "net/peer.h"
#include "os/linux/loop.h"
#include "wire/messages.h"

enum {
    METADATA_VERSION = 9,
    UNANSWERED = 1,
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
