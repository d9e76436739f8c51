#include "api/handlers.h"
#include "txn/producer_ids.h"
#include "wire/batch.h"

enum {
    NO_PRODUCER_EPOCH = -1
};

struct pending_init {
    struct producer_id_wait wait;
    struct request *request;
};

static void reply(struct request *request, enum kafka_error error, int64_t producer_id)
{
    struct init_producer_id_response *out = request->response;
    out->error_code = error;
    out->producer_id = producer_id;
    out->producer_epoch = error ? NO_PRODUCER_EPOCH : 0;
    request_reply(request);
}

static void on_id(struct producer_id_wait *wait, int64_t id)
{
    reply(CONTAINER_OF(wait, struct pending_init, wait)->request,
          id == NO_PRODUCER_ID ? KAFKA_COORDINATOR_LOAD_IN_PROGRESS : KAFKA_NONE, id);
}

/* An idempotent producer always gets a new id, whichever it had. */
void handle_init_producer_id(struct broker *broker, struct request *request)
{
    const struct init_producer_id_request *in = request->body;
    bool is_half_given =
        (in->producer_id == NO_PRODUCER_ID) != (in->producer_epoch == NO_PRODUCER_EPOCH);
    if (is_half_given || (in->transactional_id.data && !in->transactional_id.len)) {
        reply(request, KAFKA_INVALID_REQUEST, NO_PRODUCER_ID);
    } else if (in->transactional_id.data) {
        reply(request, KAFKA_NOT_COORDINATOR, NO_PRODUCER_ID); /* FindCoordinator says why. */
    } else {
        struct pending_init *pending = ARENA_NEW(&request->arena, struct pending_init, 1);
        *pending = (struct pending_init){.wait.done = on_id, .request = request};
        producer_ids_take(broker->producer_ids, &pending->wait);
    }
}
