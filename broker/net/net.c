#include "net/net.h"

void net_init(struct net *net, struct os *os)
{
    *net = (struct net){.os = os};
}

void net_destroy(struct net *net)
{
    blob_unref(net->landing);
    free(net->staging);
}
