#include "controller/term.h"

#include <inttypes.h>

#include "controller/admin_nodes.h"
#include "controller/brokers.h"
#include "controller/calls.h"
#include "controller/deletion.h"
#include "controller/elections.h"
#include "controller/failed_replicas.h"
#include "controller/log_ends.h"
#include "controller/names.h"
#include "controller/partitions.h"
#include "controller/producer_blocks.h"
#include "controller/recall.h"
#include "controller/reconcile.h"
#include "controller/topics.h"
#include "net/net.h"
#include "os/note.h"
#include "wire/base/plural.h"
#include "zk/controller_nodes.h"
#include "zk/paths.h"

struct ids term_keep(struct term *term, struct ids list)
{
    if (!list.count)
        return (struct ids){0};
    struct slice bytes = {(const char *)list.items, list.count * sizeof *list.items};
    int32_t *kept = map_get(&term->kept_ids, bytes);
    if (!kept) {
        kept = xmemdup(bytes.data, bytes.len);
        map_add(&term->kept_ids, (struct slice){(const char *)kept, bytes.len}, kept);
    }
    return (struct ids){kept, list.count};
}

struct assignment term_keep_assignment(struct term *term, struct assignment assignment)
{
    return (struct assignment){term_keep(term, assignment.replicas),
                               term_keep(term, assignment.adding),
                               term_keep(term, assignment.removing)};
}

void term_wake(struct term *term)
{
    task_defer(&term->loop);
}

PRINTF_LIKE(2) static void term_fail(struct term *term, const char *format, ...)
{
    if (term->failure)
        return;
    va_list args;
    va_start(args, format);
    term->failure = xvprintf(format, args);
    va_end(args);
    term_wake(term);
}

void term_write(struct term *term, const struct zk_op *ops, size_t count, zk_cb *done, void *arg)
{
    struct zk_op *fenced = xcalloc(count + 1, sizeof *fenced);
    fenced[0] =
        (struct zk_op){ZK_CHECK, ZK_CONTROLLER_EPOCH, .version = term->options.fence_version};
    memcpy(fenced + 1, ops, count * sizeof *ops);
    zk_multi(term->scope, fenced, count + 1, done, arg);
    free(fenced);
}

bool term_fenced(struct term *term, const struct zk_result *result)
{
    if (zk_cut_short(result))
        return true;
    bool fenced =
        (result->error == ZK_BAD_VERSION || result->error == ZK_NO_NODE) && result->failed_op == 0;
    if (fenced)
        term_fail(term, "%s has changed", ZK_CONTROLLER_EPOCH);
    return fenced;
}

bool term_listed(struct term *term, const struct zk_result *result)
{
    if (result->error && !zk_cut_short(result))
        term_fail(term, "cannot list %s%s: %s", term->config->zookeeper_chroot, result->path,
                  zk_error_text(result->error));
    return !result->error;
}

void term_note_bad_node(struct term *term, const char *path, const char *problem,
                        const char *consequence)
{
    note_error(term->os, "cannot use znode %s%s: %s; %s", term->config->zookeeper_chroot, path,
               problem, consequence);
}

static void activate(struct term *term)
{
    term->active = true;
    names_free(&term->eligible_nodes);
    note_info(term->os,
              "controller loaded %u topic%s with %" PRIu64 " partition%s in %" PRId64 " ms",
              term->topics.count, plural(term->topics.count), term->partitions_made,
              plural(term->partitions_made), term->os->now_ms - term->began_ms);
    brokers_greet(term);
    log_ends_list(term);
    admin_nodes_start(term);
    rebalance_start(term);
}

static void run(void *arg)
{
    struct term *term = arg;
    if (term->failure) {
        term->options.on_failed(term->options.arg, term->failure);
        return;
    }
    bool more = topics_work(term);
    recall_flush(term);
    if (!term->active && term->listed && !term->scan && !term->busy_count && !more)
        activate(term);
    if (term->active) {
        more |= reconcile_slice(term);
        deletion_review(term);
        brokers_send(term);
        calls_review(term);
    }
    if (more) {
        /* A wake-up from within the slice must not keep the sockets waiting. */
        task_cancel(&term->loop);
        task_yield(&term->loop);
    } else if (term->active && !term->busy_count) {
        brokers_close_declarations(term);
        admin_nodes_review(term);
    }
}

static void node_changed(void *arg, UNUSED enum zk_change change, const char *path)
{
    struct term *term = arg;
    struct slice whole = slice_from(path), topic_prefix = SLICE(ZK_TOPICS "/");
    if (slice_starts_with(whole, SLICE(ZK_BROKER_IDS)))
        brokers_scan(term);
    else if (slice_starts_with(whole, topic_prefix))
        topic_reread(topic_find(term, slice_skip(whole, topic_prefix.len)));
    else if (slice_is(whole, ZK_TOPICS))
        topics_list(term);
    else if (slice_is(whole, ZK_DELETE_TOPICS))
        deletion_list_markers(term);
    else if (slice_is(whole, ZK_LOG_ENDS))
        log_ends_list(term);
    else
        admin_nodes_changed(term, path);
}

static void settings_changed(void *arg, const char *topic)
{
    struct term *term = arg;
    if (topic) {
        partitions_mark_leaderless(topic_find(term, slice_from(topic)));
        return;
    }
    MAP_EACH (view, &term->topics, struct topic_view)
        partitions_mark_leaderless(view);
}

static void unpark(void *arg)
{
    partitions_unpark(arg);
    topics_unpark(arg);
}

static void eligible_nodes_listed(void *arg, const struct zk_result *result)
{
    struct term *term = arg;
    if (!term_listed(term, result))
        return;
    for (size_t i = 0; i < result->child_count; i++)
        names_add(&term->eligible_nodes, slice_from(result->children[i]));
}

/* Replies come in this order, and each step relies on those before it. */
static void load(struct term *term)
{
    static const char *const folders[] = {ZK_ELIGIBLE, ZK_LOG_ENDS, ZK_DELETE_TOPICS,
                                          ZK_LOG_DIR_EVENTS};
    for (size_t i = 0; i < COUNT_OF(folders); i++)
        zk_ensure_path(term->scope, folders[i], NULL, NULL);
    struct arena arena = {0};
    struct slice features = zk_features_encode(&arena, term->config->protocol->feature_node);
    term_write(term, &(struct zk_op){ZK_CREATE, ZK_FEATURES, .data = features}, 1, NULL, NULL);
    arena_free(&arena);
    brokers_scan(term);
    zk_read(term->scope, ZK_CHILDREN, ZK_ELIGIBLE, false, eligible_nodes_listed, term);
    topics_list(term);
    deletion_list_markers(term);
}

struct term *term_begin(const struct term_options *options)
{
    struct os *os = options->net->os;
    struct term *term = NEW(struct term);
    *term = (struct term){
        .options = *options, .os = os, .config = options->config, .began_ms = os->now_ms, .now = 1};
    term->scope =
        zk_scope_open(options->zk, (struct zk_observer){.on_change = node_changed, .arg = term});
    task_init(&term->loop, os, run, term);
    timer_init(&term->unpark, os, unpark, term);
    timer_init(&term->log_ends_wait, os, log_ends_stop_waiting, term);
    timer_init(&term->failed_retry, os, failed_replicas_retry, term);
    list_init(&term->marked_partitions);
    list_init(&term->marked_topics);
    list_init(&term->parked_partitions);
    list_init(&term->parked_topics);
    list_init(&term->deleting_topics);
    list_init(&term->pending_calls);
    term->settings_observer =
        (struct live_config_observer){.on_change = settings_changed, .arg = term};
    live_config_observe(options->live_config, &term->settings_observer);
    load(term);
    return term;
}

void term_end(struct term *term)
{
    zk_scope_close(term->scope);
    list_remove(&term->settings_observer.link);
    recall_free(term->recall);
    brokers_free(term);
    topics_free(term);
    producer_blocks_free(term->producer_blocks);
    admin_nodes_free(term->admin_nodes);
    calls_abandon(term);

    task_cancel(&term->loop);
    timer_stop(&term->unpark);
    timer_stop(&term->log_ends_wait);
    timer_stop(&term->rebalance);
    timer_stop(&term->failed_retry);
    names_free(&term->topics_being_made);
    names_free(&term->kept_ids);
    names_free(&term->eligible_nodes);
    names_free(&term->log_end_nodes);
    free(term->failure);
    free(term);
}
