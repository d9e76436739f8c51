#include "txn/producer_ids.h"

#include "cluster/controller_link.h"
#include "cluster/id_block.h"
#include "cluster/membership.h"
#include "config/config.h"
#include "net/net.h"
#include "os/note.h"
#include "wire/batch.h"
#include "wire/errors.h"
#include "wire/messages.h"

enum {
    /* The next block is asked for when this few ids are left, so that nobody waits for it. */
    LOW_WATER_IDS = 100,
};

struct id_block {
    int64_t next;
    int32_t left;
};

struct producer_ids {
    struct os *os;
    const struct broker_config *config;
    const struct membership *membership;
    struct controller_link *link;
    struct zk_scope *scope; /* NULL once it is closing. */
    struct id_block current;
    struct id_block spare;
    struct list waits;
    bool asking;
    bool failing; /* So that an outage is noted once. */
};

static void serve_waits(struct producer_ids *ids);

static void refuse_waits(struct producer_ids *ids)
{
    struct producer_id_wait *wait;
    while ((wait = LIST_POP(&ids->waits, struct producer_id_wait, link)))
        wait->done(wait, NO_PRODUCER_ID);
}

/* NULL if the reply holds a block. */
static const char *fault_of(const struct peer_reply *reply)
{
    const struct allocate_producer_ids_response *block = reply->body;
    if (reply->err)
        return os_error_text(reply->err);
    if (block->error_code)
        return kafka_error_name(block->error_code);
    if (block->producer_id_len <= 0 || block->producer_id_start < 0 ||
        block->producer_id_start > INT64_MAX - block->producer_id_len)
        return "the block is out of range";
    return NULL;
}

/* A failure is not retried here: the producers ask again, after a pause of their own. */
static void go_without_block(struct producer_ids *ids, const char *source, const char *fault)
{
    if (!ids->failing)
        note_warn(ids->os, "%s gave no producer ids (%s); new producers will retry", source, fault);
    ids->asking = false;
    ids->failing = true;
    refuse_waits(ids);
}

static void take_block(struct producer_ids *ids, struct id_block block)
{
    ids->asking = ids->failing = false;
    ids->spare = block;
    serve_waits(ids);
}

static void on_reply(void *arg, const struct peer_reply *reply)
{
    const struct allocate_producer_ids_response *block = reply->body;
    const char *fault = fault_of(reply);
    if (fault)
        go_without_block(arg, "the controller", fault);
    else
        take_block(arg, (struct id_block){block->producer_id_start, block->producer_id_len});
}

static void on_reserved(void *arg, const struct id_block_result *result)
{
    struct producer_ids *ids = arg;
    if (!ids->scope)
        return;
    if (result->problem)
        go_without_block(ids, "ZooKeeper", result->problem);
    else
        take_block(ids, (struct id_block){result->first_id, ID_BLOCK_SIZE});
}

static void ask_for_block(struct producer_ids *ids)
{
    struct allocate_producer_ids_request request = {
        .broker_id = ids->config->broker_id,
        .broker_epoch = membership_epoch(ids->membership),
    };
    ids->asking = true;
    if (ids->config->protocol->controller_gives_producer_ids)
        controller_link_send(ids->link, API_ALLOCATE_PRODUCER_IDS, 0, &request, on_reply, ids);
    else
        id_block_reserve(ids->scope, request.broker_id, on_reserved, ids);
}

static void serve_waits(struct producer_ids *ids)
{
    while (!list_empty(&ids->waits) && (ids->current.left || ids->spare.left)) {
        if (!ids->current.left) {
            ids->current = ids->spare;
            ids->spare.left = 0;
        }
        struct producer_id_wait *wait = LIST_POP(&ids->waits, struct producer_id_wait, link);
        ids->current.left--;
        wait->done(wait, ids->current.next++);
    }
    if (ids->current.left < LOW_WATER_IDS && !ids->spare.left && !ids->asking)
        ask_for_block(ids);
}

void producer_ids_take(struct producer_ids *ids, struct producer_id_wait *wait)
{
    list_append(&ids->waits, &wait->link);
    serve_waits(ids);
}

struct producer_ids *producer_ids_new(struct net *net, const struct broker_config *config,
                                      struct metadata *metadata, struct membership *membership)
{
    struct producer_ids *ids = NEW(struct producer_ids);
    ids->os = net->os;
    ids->config = config;
    ids->membership = membership;
    ids->link = controller_link_open(net, config, metadata, "producer-ids");
    ids->scope = zk_scope_open(membership_zk(membership), (struct zk_observer){0});
    list_init(&ids->waits);
    return ids;
}

void producer_ids_free(struct producer_ids *ids)
{
    if (!ids)
        return;
    controller_link_close(ids->link);
    struct zk_scope *scope = ids->scope;
    ids->scope = NULL;
    zk_scope_close(scope);
    refuse_waits(ids);
    free(ids);
}
