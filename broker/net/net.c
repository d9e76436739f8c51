#include "net/net.h"

#include "os/note.h"

enum {
    REFUSAL_NOTE_PAUSE_MS = 10000
};

void net_init(struct net *net, struct os *os)
{
    *net = (struct net){.os = os};
    traffic_init(&net->traffic, os);
}

void net_destroy(struct net *net)
{
    traffic_destroy(&net->traffic);
    blob_unref(net->landing);
    for (size_t i = 0; i < COUNT_OF(net->scratch); i++) {
        free(net->scratch[i].staging);
        buf_free(&net->scratch[i].sealed);
    }
}

void net_refused(struct net *net, const char *host, int port, const struct problem *why)
{
    bool is_first = !*net->refusal.text;
    net->refusal = *why;
    if (!is_first && net->os->now_ms - net->refusal_noted_ms < REFUSAL_NOTE_PAUSE_MS)
        return;
    net->refusal_noted_ms = net->os->now_ms;
    note_warn(net->os, "cannot use the broker at %s:%d: %s", host, port, why->text);
}
