#include "cluster/id_block.h"

#include "wire/base/alloc.h"
#include "zk/controller_nodes.h"
#include "zk/paths.h"

struct reservation {
    struct zk_scope *scope;
    int32_t broker_id;
    int64_t first_id;
    id_block_cb *done;
    void *arg;
};

static void read_last_block(struct reservation *reservation);

static void finish(struct reservation *reservation, const struct zk_result *result,
                   const char *problem)
{
    reservation->done(reservation->arg, &(struct id_block_result){
                                            reservation->first_id,
                                            result->error ? zk_error_text(result->error) : problem,
                                            zk_cut_short(result)});
    free(reservation);
}

/* A block whose reply was lost goes unused. */
static void written(void *arg, const struct zk_result *result)
{
    if (result->error == ZK_CONNECTION_LOST || result->error == ZK_BAD_VERSION)
        read_last_block(arg);
    else
        finish(arg, result, NULL);
}

static void last_block_read(void *arg, const struct zk_result *result)
{
    struct reservation *reservation = arg;
    int64_t last_id;
    struct problem problem;
    if (result->error || !zk_producer_block_decode(result->data, &last_id, &problem)) {
        finish(reservation, result, problem.text);
        return;
    }
    if (last_id > INT64_MAX - ID_BLOCK_SIZE) {
        finish(reservation, result, "all producer ids are used up");
        return;
    }
    reservation->first_id = last_id + 1;
    struct arena arena = {0};
    struct zk_op op = {ZK_SET, ZK_PRODUCER_ID_BLOCK,
                       zk_producer_block_encode(&arena, reservation->broker_id, last_id + 1,
                                                last_id + ID_BLOCK_SIZE),
                       .version = result->stat.version};
    zk_multi(reservation->scope, &op, 1, written, reservation);
    arena_free(&arena);
}

static void read_last_block(struct reservation *reservation)
{
    zk_read(reservation->scope, ZK_GET, ZK_PRODUCER_ID_BLOCK, false, last_block_read, reservation);
}

void id_block_reserve(struct zk_scope *scope, int32_t broker_id, id_block_cb *done, void *arg)
{
    struct reservation *reservation = NEW(struct reservation);
    *reservation = (struct reservation){scope, broker_id, .done = done, .arg = arg};
    read_last_block(reservation);
}
