/* The requests that the group coordinator serves. */
#include "api/handlers.h"
#include "config/topic_name.h"
#include "group/groups.h"
#include "txn/verifier.h"

struct forwarded {
    struct group_call call;
    struct request *request;
};

static void reply(struct group_call *call)
{
    request_reply(CONTAINER_OF(call, struct forwarded, call)->request);
}

static struct group_call *call_of(struct request *request)
{
    struct forwarded *forwarded = ARENA_NEW(&request->arena, struct forwarded, 1);
    forwarded->request = request;
    forwarded->call = (struct group_call){
        .version = request->version,
        .client_id = request->client_id,
        .client_host = request->client_host,
        .asker = &request->asker,
        .request = request->body,
        .response = request->response,
        .arena = &request->arena,
        .held_bytes = request->charged_bytes,
        .done = reply,
    };
    return &forwarded->call;
}

#define FORWARD(handler, service)                                \
    void handler(struct broker *broker, struct request *request) \
    {                                                            \
        service(broker->groups, call_of(request));               \
    }

FORWARD(handle_join_group, groups_join)
FORWARD(handle_sync_group, groups_sync)
FORWARD(handle_heartbeat, groups_heartbeat)
FORWARD(handle_leave_group, groups_leave)
FORWARD(handle_offset_commit, groups_commit_offsets)
FORWARD(handle_offset_fetch, groups_fetch_offsets)
FORWARD(handle_offset_delete, groups_delete_offsets)
FORWARD(handle_describe_groups, groups_describe)
FORWARD(handle_list_groups, groups_list)
FORWARD(handle_delete_groups, groups_delete)

struct transactional_commit {
    struct verification verification;
    struct request *request;
};

static void on_verified(struct verification *verification, enum kafka_error error)
{
    struct request *request =
        CONTAINER_OF(verification, struct transactional_commit, verification)->request;
    groups_commit_in_transaction(request->broker->groups, call_of(request), error);
}

void handle_txn_offset_commit(struct broker *broker, struct request *request)
{
    const struct txn_offset_commit_request *in = request->body;
    struct transactional_commit *commit =
        ARENA_NEW(&request->arena, struct transactional_commit, 1);
    commit->request = request;
    commit->verification = (struct verification){
        .transactional_id = in->transactional_id,
        .producer_id = in->producer_id,
        .producer_epoch = in->producer_epoch,
        .topic = SLICE(OFFSETS_TOPIC),
        .done = on_verified,
    };
    enum kafka_error error =
        groups_locate(broker->groups, in->group_id, &commit->verification.index);
    if (!error && !in->transactional_id.len)
        error = KAFKA_INVALID_REQUEST;
    if (error)
        on_verified(&commit->verification, error);
    else
        verifier_check(broker->verifier, &commit->verification);
}
