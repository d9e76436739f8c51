#include "controller/producer_blocks.h"

#include "cluster/id_block.h"
#include "controller/brokers.h"
#include "wire/messages.h"
#include "zk/paths.h"

/* The first call in the queue is being served. None has a timeout. */
struct producer_blocks {
    VEC(const struct controller_call *) queue;
};

static void serve_first(struct term *term);

static void reserved(void *arg, const struct id_block_result *result)
{
    struct term *term = arg;
    if (result->cut_short)
        return;
    struct producer_blocks *blocks = term->producer_blocks;
    struct allocate_producer_ids_response *response = blocks->queue.items[0]->response;
    if (result->problem) {
        term_note_bad_node(term, ZK_PRODUCER_ID_BLOCK, result->problem,
                           "new idempotent producers cannot start");
        response->error_code = KAFKA_UNKNOWN_SERVER_ERROR;
    } else {
        response->producer_id_start = result->first_id;
        response->producer_id_len = ID_BLOCK_SIZE;
    }
    VEC_REMOVE(&blocks->queue, 0, 1);
    if (blocks->queue.count)
        serve_first(term);
    term_wake(term);
}

static void serve_first(struct term *term)
{
    const struct allocate_producer_ids_request *request =
        term->producer_blocks->queue.items[0]->request;
    id_block_reserve(term->scope, request->broker_id, reserved, term);
}

static bool allocated(UNUSED struct term *term, struct pending_call *pending,
                      UNUSED struct goal *goal)
{
    const struct allocate_producer_ids_response *response = pending->call.response;
    return response->producer_id_len > 0;
}

void serve_allocate_producer_ids(struct term *term, struct pending_call *pending)
{
    const struct allocate_producer_ids_request *request = pending->call.request;
    struct allocate_producer_ids_response *response = pending->call.response;
    const struct broker_view *broker = term ? broker_live(term, request->broker_id) : NULL;
    if (!broker || broker->epoch != request->broker_epoch) {
        response->error_code = !term    ? KAFKA_NOT_CONTROLLER
                               : broker ? KAFKA_STALE_BROKER_EPOCH
                                        : KAFKA_BROKER_ID_NOT_REGISTERED;
        return;
    }
    if (!term->producer_blocks)
        term->producer_blocks = NEW(struct producer_blocks);
    VEC_PUSH(&term->producer_blocks->queue, &pending->call);
    if (term->producer_blocks->queue.count == 1)
        serve_first(term);
    pending->reached = allocated;
    VEC_PUSH(&pending->goals, (struct goal){.error = &response->error_code});
}

void producer_blocks_free(struct producer_blocks *blocks)
{
    if (blocks)
        VEC_FREE(&blocks->queue);
    free(blocks);
}
