#include "api/redirect.h"

#include "config/config.h"

struct leader_hint redirects_add(struct redirects *redirects, struct request *request,
                                 struct slice topic, int32_t index)
{
    const struct metadata *metadata = &request->broker->metadata;
    struct leader_hint leader = replicas_leader_hint(request->broker->replicas, topic, index);
    const struct broker_address *address =
        metadata_address(metadata, leader.id, request->listener->name);
    if (!address)
        return leader;
    for (int32_t i = 0; i < redirects->count; i++)
        if (redirects->endpoints[i].id == leader.id)
            return leader;

    if (!redirects->endpoints)
        redirects->endpoints =
            ARENA_NEW(&request->arena, struct leader_endpoint, metadata->brokers.count);
    redirects->endpoints[redirects->count++] =
        (struct leader_endpoint){.id = leader.id,
                                 .host = slice_from(address->host),
                                 .port = address->port,
                                 .rack = slice_from(metadata_broker(metadata, leader.id)->rack)};
    return leader;
}
