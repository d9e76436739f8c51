/* The race for /controller. Every event leads to the same step: look at both znodes, and act. */
#include "controller/controller.h"

#include "controller/alter_partition.h"
#include "controller/controlled_shutdown.h"
#include "controller/elections.h"
#include "controller/producer_blocks.h"
#include "controller/reassignment.h"
#include "controller/succession.h"
#include "controller/topic_admin.h"
#include "net/net.h"
#include "os/note.h"
#include "wire/messages.h"
#include "zk/controller_nodes.h"
#include "zk/paths.h"

enum {
    RETRY_PAUSE_MS = 1000
};

struct controller {
    struct term_options options;
    struct os *os;
    struct zk_scope *scope;
    bool standing;
    struct term *term;
    struct controller_counts counts;
    int64_t used_zxid; /* Of the latest /controller under which a term began. */

    bool looking; /* Reading, or writing on the strength of that. */
    bool look_again;
    struct timer retry;
    struct problem complaint; /* The latest, so that it is noted once. */

    /* /controller_epoch, read first: whoever is elected after that makes our write fail. */
    enum zk_error epoch_error;
    int32_t epoch; /* Negative if it is not a usable number. */
    struct zk_stat epoch_stat;
    struct succession succession;
};

static void look(void *arg);

static void resign(struct controller *controller, const char *reason)
{
    struct term *term = controller->term;
    if (!term)
        return;
    note_info(controller->os, "no longer the controller: %s", reason);
    controller->term = NULL;
    term_end(term);
}

static void complain(struct controller *controller, const char *path, const char *reason)
{
    struct problem complaint;
    problem_set(&complaint, "cannot use znode %s%s: %s",
                controller->options.config->zookeeper_chroot, path, reason);
    if (strcmp(complaint.text, controller->complaint.text) != 0)
        note_error(controller->os, "%s; this broker cannot become the controller", complaint.text);
    controller->complaint = complaint;
    timer_start(&controller->retry, RETRY_PAUSE_MS);
}

/* The pause gives the office to a broker that may do better. */
static void term_failed(void *arg, const char *reason)
{
    struct controller *controller = arg;
    resign(controller, reason);
    timer_start(&controller->retry, RETRY_PAUSE_MS);
    look(controller);
}

static void finish_looking(struct controller *controller)
{
    controller->looking = false;
    if (controller->look_again)
        look(controller);
}

static void written(void *arg, const struct zk_result *result)
{
    struct controller *controller = arg;
    if (zk_cut_short(result)) {
        controller->looking = false;
        return;
    }
    if (result->error == ZK_NO_AUTH || result->error == ZK_INVALID)
        complain(controller, ZK_CONTROLLER, zk_error_text(result->error));
    /* Looking again at once would spin if the missing node is our own registration. */
    else if (result->error == ZK_NO_NODE && result->failed_op == 0)
        timer_start(&controller->retry, RETRY_PAUSE_MS);
    else
        controller->look_again = true;
    finish_looking(controller);
}

static void run_for_office(struct controller *controller)
{
    struct arena arena = {0};
    int32_t id = controller->options.config->broker_id;
    bool first = controller->epoch_error == ZK_NO_NODE;
    VEC(struct zk_op) ops = {0};
    VEC_PUSH(&ops, (struct zk_op){ZK_CHECK, zk_broker_path(&arena, id), .version = ZK_ANY_VERSION});
    VEC_PUSH(&ops, (struct zk_op){ZK_CREATE, ZK_CONTROLLER,
                                  zk_controller_encode(&arena, id, controller->os->wall_ms),
                                  .ephemeral = true});
    if (first)
        VEC_PUSH(&ops, (struct zk_op){ZK_CREATE, ZK_CONTROLLER_EPOCH, .data = SLICE("0")});
    VEC_PUSH(&ops, (struct zk_op){ZK_SET, ZK_CONTROLLER_EPOCH,
                                  arena_printf(&arena, "%d", first ? 1 : controller->epoch + 1),
                                  .version = first ? 0 : controller->epoch_stat.version});
    VEC_PUSH(&ops, succession_op(&controller->succession, controller->epoch_stat.mzxid, &arena));
    if (!controller->succession.exists)
        zk_ensure_path(controller->scope, ZK_ODRADEK, NULL, NULL);
    zk_multi(controller->scope, ops.items, ops.count, written, controller);
    VEC_FREE(&ops);
    arena_free(&arena);
}

static void vacate(struct controller *controller, int32_t fence_version, zk_cb *done)
{
    struct zk_op ops[] = {{ZK_CHECK, ZK_CONTROLLER_EPOCH, .version = fence_version},
                          {ZK_DELETE, ZK_CONTROLLER, .version = ZK_ANY_VERSION}};
    bool unfenced = controller->epoch_error == ZK_NO_NODE;
    zk_multi(controller->scope, ops + unfenced, COUNT_OF(ops) - unfenced, done, controller);
}

static void take_office(struct controller *controller, int64_t zxid)
{
    controller->used_zxid = zxid;
    controller->counts.terms++;
    controller->complaint.text[0] = '\0';
    controller->options.epoch = controller->epoch;
    controller->options.fence_version = controller->epoch_stat.version;
    controller->options.ours_since_zxid = succession_since(&controller->succession, zxid);
    note_info(controller->os, "elected controller, in epoch %d", controller->epoch);
    controller->term = term_begin(&controller->options);
}

static bool may_run(struct controller *controller)
{
    if (!controller->standing || timer_running(&controller->retry))
        return false;
    if (controller->epoch_error == ZK_NO_NODE ||
        (!controller->epoch_error && controller->epoch >= 0))
        return true;
    complain(controller, ZK_CONTROLLER_EPOCH,
             controller->epoch_error
                 ? zk_error_text(controller->epoch_error)
                 : "it must hold a number, at least that of the last controller");
    return false;
}

static void office_read(void *arg, const struct zk_result *result)
{
    struct controller *controller = arg;
    if (zk_cut_short(result)) {
        controller->looking = false;
        return;
    }
    bool ours = !result->error && result->stat.ephemeral_owner == zk_session_id(controller->scope);
    bool used = ours && result->stat.czxid == controller->used_zxid;
    if (!used)
        resign(controller, ZK_CONTROLLER " was deleted");

    if (ours && !controller->term) {
        /* Also finds a win whose reply was lost. A term is never resumed. */
        if (used || !controller->standing || controller->epoch_error ||
            controller->epoch_stat.mzxid != result->stat.czxid) {
            vacate(controller, controller->epoch_stat.version, written);
            return;
        }
        take_office(controller, result->stat.czxid);
    } else if (result->error == ZK_NO_NODE && may_run(controller)) {
        run_for_office(controller);
        return;
    } else if (result->error == ZK_NO_NODE &&
               !controller->options.config->odradek_controller_eligible) {
        note_info(controller->os, "there is no controller, and odradek.controller.eligible keeps "
                                  "this broker out of the election");
    } else if (!result->error && !result->stat.ephemeral_owner) {
        complain(controller, ZK_CONTROLLER,
                 "it is not ephemeral, so no ZooKeeper-mode controller made it");
    }
    finish_looking(controller);
}

static void epoch_read(void *arg, const struct zk_result *result)
{
    struct controller *controller = arg;
    controller->epoch_error = result->error;
    controller->epoch_stat = result->stat;
    if (result->error || !slice_to_i32(slice_trim(result->data), &controller->epoch) ||
        controller->epoch == INT32_MAX)
        controller->epoch = -1;
}

static void look(void *arg)
{
    struct controller *controller = arg;
    controller->look_again = controller->looking;
    if (controller->looking || !zk_session_id(controller->scope))
        return;
    controller->looking = true;
    zk_read(controller->scope, ZK_GET, ZK_CONTROLLER_EPOCH, false, epoch_read, controller);
    succession_read(&controller->succession, controller->scope);
    zk_read(controller->scope, ZK_EXISTS, ZK_CONTROLLER, true, office_read, controller);
}

static void session_event(void *arg, enum zk_event event)
{
    if (event == ZK_EXPIRED)
        resign(arg, "the ZooKeeper session expired");
    else if (event == ZK_SILENT)
        resign(arg, "ZooKeeper has been out of reach for a session timeout");
    else if (event != ZK_DISCONNECTED)
        look(arg);
}

static void office_changed(void *arg, UNUSED enum zk_change change, UNUSED const char *path)
{
    look(arg);
}

struct controller *controller_new(struct net *net, struct zk_client *zk,
                                  const struct broker_config *config,
                                  struct live_config *live_config, const struct metadata *metadata)
{
    struct controller *controller = NEW(struct controller);
    controller->os = net->os;
    controller->options = (struct term_options){net,
                                                zk,
                                                config,
                                                live_config,
                                                metadata,
                                                &controller->counts,
                                                .on_failed = term_failed,
                                                .arg = controller};
    controller->scope =
        zk_scope_open(zk, (struct zk_observer){session_event, office_changed, controller});
    timer_init(&controller->retry, net->os, look, controller);
    return controller;
}

void controller_stand(struct controller *controller)
{
    controller->standing = controller->options.config->odradek_controller_eligible;
    timer_stop(&controller->retry);
    look(controller);
}

void controller_withdraw(struct controller *controller)
{
    controller->standing = false;
    /* Without a read first, as a broker that stops may not be here for the reply. */
    if (controller->term && zk_session_id(controller->scope))
        vacate(controller, controller->options.fence_version, NULL);
    resign(controller, "this broker is stopping, or has lost its registration");
}

const struct controller_counts *controller_counts(const struct controller *controller)
{
    return &controller->counts;
}

bool controller_is_active(const struct controller *controller)
{
    return controller->term != NULL;
}

void controller_free(struct controller *controller)
{
    if (!controller)
        return;
    resign(controller, "this broker is stopping");
    zk_scope_close(controller->scope);
    timer_stop(&controller->retry);
    free(controller);
}

void controller_serve(struct controller *controller, const struct controller_call *call)
{
    static call_server *const servers[] = {
        [API_CONTROLLED_SHUTDOWN] = serve_controlled_shutdown,
        [API_CREATE_TOPICS] = serve_create_topics,
        [API_DELETE_TOPICS] = serve_delete_topics,
        [API_CREATE_PARTITIONS] = serve_create_partitions,
        [API_ELECT_LEADERS] = serve_elect_leaders,
        [API_ALTER_PARTITION_REASSIGNMENTS] = serve_alter_reassignments,
        [API_LIST_PARTITION_REASSIGNMENTS] = serve_list_reassignments,
        [API_ALTER_PARTITION] = serve_alter_partition,
        [API_ALLOCATE_PRODUCER_IDS] = serve_allocate_producer_ids,
    };
    INVARIANT((size_t)call->api_key < COUNT_OF(servers) && servers[call->api_key]);
    struct term *term = controller->term;
    struct pending_call *pending = call_begin(call);
    servers[call->api_key](term && term->active && !term->failure ? term : NULL, pending);
    call_await(term, pending);
}
