/* InitProducerId: a new id for an idempotent producer, or a new epoch for a transactional one. */
#include "api/handlers.h"
#include "config/config.h"
#include "txn/producer_ids.h"
#include "txn/txns.h"
#include "wire/batch.h"

enum {
    FIRST_VERSION_WITH_PRODUCER_FENCED = 4
};

struct init {
    struct request *request;
    struct producer_id_wait wait;
    struct txn_call call;
    struct task submit_again;
};

static void grant(struct request *request, int64_t producer_id, int16_t producer_epoch)
{
    struct init_producer_id_response *out = request->response;
    out->producer_id = producer_id;
    out->producer_epoch = producer_epoch;
    request_reply(request);
}

static void refuse(struct request *request, enum kafka_error error)
{
    struct init_producer_id_response *out = request->response;
    bool is_too_new =
        error == KAFKA_PRODUCER_FENCED && request->version < FIRST_VERSION_WITH_PRODUCER_FENCED;
    out->error_code = is_too_new ? KAFKA_INVALID_PRODUCER_EPOCH : error;
    grant(request, NO_PRODUCER_ID, NO_PRODUCER_EPOCH);
}

static void submit(void *arg)
{
    struct init *init = arg;
    struct request *request = init->request;
    /* Its client has gone, and a late copy would fence that client's retry. */
    if (!request->client) {
        refuse(request, KAFKA_NOT_COORDINATOR);
        return;
    }
    request->hurry = txns_give_up;
    request->hurry_arg = &init->call;
    txns_submit(request->broker->txns, &init->call);
}

static void on_id(struct producer_id_wait *wait, int64_t id)
{
    struct init *init = CONTAINER_OF(wait, struct init, wait);
    init->call.command.fresh_producer_id = id;
    if (id == NO_PRODUCER_ID)
        refuse(init->request, KAFKA_COORDINATOR_LOAD_IN_PROGRESS);
    else if (init->call.transactional_id.data)
        task_defer(&init->submit_again);
    else
        grant(init->request, id, 0);
}

static void on_call_done(struct txn_call *call)
{
    struct init *init = CONTAINER_OF(call, struct init, call);
    init->request->hurry = NULL;
    if (call->needs_producer_id)
        producer_ids_take(init->request->broker->producer_ids, &init->wait);
    else if (call->error)
        refuse(init->request, call->error);
    else
        grant(init->request, call->producer_id, call->producer_epoch);
}

static enum kafka_error check(const struct init_producer_id_request *in, int32_t max_timeout_ms)
{
    if ((in->producer_id == NO_PRODUCER_ID) != (in->producer_epoch == NO_PRODUCER_EPOCH))
        return KAFKA_INVALID_REQUEST;
    if (!in->transactional_id.data)
        return KAFKA_NONE;
    if (!in->transactional_id.len)
        return KAFKA_INVALID_REQUEST;
    return in->transaction_timeout_ms <= 0 || in->transaction_timeout_ms > max_timeout_ms
               ? KAFKA_INVALID_TRANSACTION_TIMEOUT
               : KAFKA_NONE;
}

void handle_init_producer_id(struct broker *broker, struct request *request)
{
    const struct init_producer_id_request *in = request->body;
    enum kafka_error error = check(in, broker->config->transaction_max_timeout_ms);
    if (error) {
        refuse(request, error);
        return;
    }
    struct init *init = ARENA_NEW(&request->arena, struct init, 1);
    *init = (struct init){.request = request,
                          .wait.done = on_id,
                          .call = {.transactional_id = in->transactional_id,
                                   .command = {.kind = TXN_INIT,
                                               .producer_id = in->producer_id,
                                               .producer_epoch = in->producer_epoch,
                                               .timeout_ms = in->transaction_timeout_ms,
                                               .fresh_producer_id = NO_PRODUCER_ID},
                                   .done = on_call_done}};
    task_init(&init->submit_again, broker->os, submit, init);
    /* An idempotent producer always gets a new id, whichever it had. */
    if (in->transactional_id.data)
        submit(init);
    else
        producer_ids_take(broker->producer_ids, &init->wait);
}
