#include "group/zk_offsets.h"

#include <inttypes.h>

#include "wire/errors.h"
#include "wire/messages.h"
#include "zk/paths.h"

enum {
    /* The controller shares this session, and must not queue behind one client's request. */
    MAX_CALLS_IN_FLIGHT = 32
};

/* The work on one partition's znode. */
struct errand {
    struct round *round;
    struct slice topic;
    int32_t partition;
    int64_t *offset; /* In the request of a commit, or the response of a fetch. */
    int16_t *error_code;
    char *path;
    bool created; /* The path was missing, and has been made. */
    struct list link;
};

/* Lives in the call's arena, as its errands do. */
struct round {
    struct zk_scope *zk;
    struct group_call *call;
    struct slice group_id;
    void (*run)(struct errand *errand);
    struct list waiting;
    size_t in_flight;
    bool abandoned;
};

static void advance(struct round *round)
{
    struct errand *errand;
    while (round->in_flight < MAX_CALLS_IN_FLIGHT &&
           (errand = LIST_POP(&round->waiting, struct errand, link))) {
        /* A NUL would cut the path short, and so name some other znode. */
        if (round->abandoned || memchr(round->group_id.data, '\0', round->group_id.len)) {
            *errand->error_code = KAFKA_UNKNOWN_SERVER_ERROR;
            continue;
        }
        errand->path = xprintf(ZK_CONSUMERS "/%.*s/offsets/%.*s/%d", SLICE_ARGS(round->group_id),
                               SLICE_ARGS(errand->topic), errand->partition);
        round->in_flight++;
        round->run(errand);
    }
    if (!round->in_flight)
        round->call->done(round->call);
}

static void finish(struct errand *errand, const struct zk_result *result, enum kafka_error error)
{
    struct round *round = errand->round;
    *errand->error_code = error;
    free(errand->path);
    round->abandoned |= result->error == ZK_ABANDONED;
    round->in_flight--;
    advance(round);
}

static void write_znode(struct errand *errand);

static void on_created(void *arg, const struct zk_result *result)
{
    struct errand *errand = arg;
    errand->created = true;
    if (result->error)
        finish(errand, result, KAFKA_UNKNOWN_SERVER_ERROR);
    else
        write_znode(errand);
}

static void on_written(void *arg, const struct zk_result *result)
{
    struct errand *errand = arg;
    if (result->error == ZK_CONNECTION_LOST)
        write_znode(errand);
    else if (result->error == ZK_NO_NODE && !errand->created)
        zk_ensure_path(errand->round->zk, errand->path, on_created, errand);
    else
        finish(errand, result, result->error ? KAFKA_UNKNOWN_SERVER_ERROR : KAFKA_NONE);
}

static void write_znode(struct errand *errand)
{
    struct round *round = errand->round;
    struct zk_op set = {
        .kind = ZK_SET,
        .path = errand->path,
        .data = arena_printf(round->call->arena, "%" PRId64, *errand->offset),
        .version = ZK_ANY_VERSION,
    };
    zk_multi(round->zk, &set, 1, on_written, errand);
}

static void on_read(void *arg, const struct zk_result *result)
{
    struct errand *errand = arg;
    int64_t offset;
    enum kafka_error error = KAFKA_UNKNOWN_SERVER_ERROR;
    /* A znode is empty between its creation and its first offset. */
    if (result->error == ZK_NO_NODE || (!result->error && !result->data.len)) {
        error = KAFKA_UNKNOWN_TOPIC_OR_PARTITION;
    } else if (!result->error && slice_to_i64(result->data, &offset)) {
        *errand->offset = offset;
        error = KAFKA_NONE;
    }
    finish(errand, result, error);
}

static void read_znode(struct errand *errand)
{
    zk_read(errand->round->zk, ZK_GET, errand->path, false, on_read, errand);
}

static struct round *begin_round(struct zk_scope *zk, struct group_call *call,
                                 struct slice group_id, void (*run)(struct errand *errand))
{
    struct round *round = ARENA_NEW(call->arena, struct round, 1);
    *round = (struct round){.zk = zk, .call = call, .group_id = group_id, .run = run};
    list_init(&round->waiting);
    return round;
}

static void add_errand(struct round *round, struct slice topic, int32_t partition, int64_t *offset,
                       int16_t *error_code)
{
    if (*error_code)
        return;
    struct errand *errand = ARENA_NEW(round->call->arena, struct errand, 1);
    *errand = (struct errand){round, topic, partition, offset, .error_code = error_code};
    list_append(&round->waiting, &errand->link);
}

void zk_offsets_commit(struct zk_scope *zk, struct group_call *call)
{
    const struct offset_commit_request *in = call->request;
    struct offset_commit_response *out = call->response;
    struct round *round = begin_round(zk, call, in->group_id, write_znode);
    for (int32_t t = 0; t < in->topics_count; t++) {
        const struct offset_commit_request_topic *topic = &in->topics[t];
        for (int32_t p = 0; p < topic->partitions_count; p++)
            add_errand(round, topic->name, topic->partitions[p].partition_index,
                       &topic->partitions[p].committed_offset,
                       &out->topics[t].partitions[p].error_code);
    }
    advance(round);
}

void zk_offsets_fetch(struct zk_scope *zk, struct group_call *call)
{
    const struct offset_fetch_request *in = call->request;
    struct offset_fetch_response *out = call->response;
    struct round *round = begin_round(zk, call, in->group_id, read_znode);
    WIRE_EACH (topic, out, topics)
        WIRE_EACH (result, topic, partitions)
            add_errand(round, topic->name, result->partition_index, &result->committed_offset,
                       &result->error_code);
    advance(round);
}
