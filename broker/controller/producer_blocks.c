#include "controller/producer_blocks.h"

#include "controller/brokers.h"
#include "wire/messages.h"
#include "zk/controller_nodes.h"
#include "zk/paths.h"

enum {
    BLOCK_SIZE = 1000
};

/* The first call in the queue is being served. None has a timeout. */
struct producer_blocks {
    VEC(const struct controller_call *) queue;
    int64_t first_id;
};

static void read_last_block(struct term *term);

static void finish(struct term *term, enum kafka_error error)
{
    struct producer_blocks *blocks = term->producer_blocks;
    struct allocate_producer_ids_response *response = blocks->queue.items[0]->response;
    response->error_code = error;
    if (!error) {
        response->producer_id_start = blocks->first_id;
        response->producer_id_len = BLOCK_SIZE;
    }
    VEC_REMOVE(&blocks->queue, 0, 1);
    if (blocks->queue.count)
        read_last_block(term);
    term_wake(term);
}

static void fail(struct term *term, const char *problem)
{
    term_note_bad_node(term, ZK_PRODUCER_ID_BLOCK, problem,
                       "new idempotent producers cannot start");
    finish(term, KAFKA_UNKNOWN_SERVER_ERROR);
}

static void written(void *arg, const struct zk_result *result)
{
    struct term *term = arg;
    if (term_fenced(term, result))
        return;
    if (result->error == ZK_CONNECTION_LOST || result->error == ZK_BAD_VERSION)
        read_last_block(term);
    else if (result->error)
        fail(term, zk_error_text(result->error));
    else
        finish(term, KAFKA_NONE);
}

static void last_block_read(void *arg, const struct zk_result *result)
{
    struct term *term = arg;
    if (zk_cut_short(result))
        return;
    int64_t last_id;
    struct problem problem;
    if (result->error || !zk_producer_block_decode(result->data, &last_id, &problem)) {
        fail(term, result->error ? zk_error_text(result->error) : problem.text);
        return;
    }
    if (last_id > INT64_MAX - BLOCK_SIZE) {
        fail(term, "all producer ids are used up");
        return;
    }
    struct producer_blocks *blocks = term->producer_blocks;
    const struct allocate_producer_ids_request *request = blocks->queue.items[0]->request;
    blocks->first_id = last_id + 1;
    struct arena arena = {0};
    struct zk_op op = {
        ZK_SET, ZK_PRODUCER_ID_BLOCK,
        zk_producer_block_encode(&arena, request->broker_id, last_id + 1, last_id + BLOCK_SIZE),
        .version = result->stat.version};
    term_write(term, &op, 1, written, term);
    arena_free(&arena);
}

static void read_last_block(struct term *term)
{
    zk_read(term->scope, ZK_GET, ZK_PRODUCER_ID_BLOCK, false, last_block_read, term);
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
        read_last_block(term);
    pending->reached = allocated;
    VEC_PUSH(&pending->goals, (struct goal){.error = &response->error_code});
}

void producer_blocks_free(struct producer_blocks *blocks)
{
    if (blocks)
        VEC_FREE(&blocks->queue);
    free(blocks);
}
