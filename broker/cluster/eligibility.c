#include "cluster/eligibility.h"

#include <inttypes.h>

#include "os/note.h"
#include "replica/replicas.h"
#include "wire/base/map.h"
#include "zk/eligibility_nodes.h"
#include "zk/paths.h"
#include "zk/topic_nodes.h"

enum {
    LOGS_PER_REPORT = 1000,
    RETRY_PAUSE_MS = 1000,
};

/* One znode of log ends. It stays for as long as one of them is current. */
struct report {
    char *path;
    size_t current;
};

struct leaderless {
    char *key;
    struct zk_log_end end;
    struct report *report; /* NULL until published. */
};

struct eligibility {
    struct os *os;
    struct zk_scope *scope;
    int32_t broker_id;
    int64_t broker_epoch;
    eligibility_revoked_cb *revoked;
    void *arg;
    struct map leaderless;
    uint64_t reports_made;
    struct task publish;
    struct list refused; /* Of struct errand. */
    struct timer retry;
};

/* A multi that does no harm when it is repeated. */
struct errand {
    struct eligibility *eligibility;
    struct list link;
    struct arena arena;
    struct zk_op ops[2];
    size_t op_count;
    /* Of a revocation. */
    struct slice topic;
    int32_t index;
};

static struct errand *errand_new(struct eligibility *eligibility)
{
    struct errand *errand = NEW(struct errand);
    errand->eligibility = eligibility;
    return errand;
}

static void errand_free(struct errand *errand)
{
    arena_free(&errand->arena);
    free(errand);
}

static void errand_done(void *arg, const struct zk_result *result)
{
    struct errand *errand = arg;
    struct eligibility *eligibility = errand->eligibility;
    bool revocation = errand->topic.data != NULL;
    /* Reports go with their session, and the next registration makes new ones. */
    if (result->error == ZK_CONNECTION_LOST || (result->error == ZK_SESSION_ENDED && revocation)) {
        zk_multi(eligibility->scope, errand->ops, errand->op_count, errand_done, errand);
        return;
    }
    if (result->error == ZK_NO_AUTH && revocation) {
        note_error(eligibility->os, "cannot delete %s, so nothing new is committed there: %s",
                   errand->ops[1].path, zk_error_text(result->error));
        list_append(&eligibility->refused, &errand->link);
        timer_start(&eligibility->retry, RETRY_PAUSE_MS);
        return;
    }
    if (result->error == ZK_NO_AUTH)
        note_error(eligibility->os, "cannot write %s: %s", errand->ops[0].path,
                   zk_error_text(result->error));
    bool nobody_was_eligible = result->error == ZK_NO_NODE && result->failed_op == 1;
    if (revocation && (!result->error || nobody_was_eligible))
        eligibility->revoked(eligibility->arg, errand->topic, errand->index,
                             errand->ops[0].version);
    errand_free(errand);
}

static void errand_run(struct errand *errand)
{
    zk_multi(errand->eligibility->scope, errand->ops, errand->op_count, errand_done, errand);
}

static void retry_refused(void *arg)
{
    struct eligibility *eligibility = arg;
    for (struct errand *errand; (errand = LIST_POP(&eligibility->refused, struct errand, link));)
        errand_run(errand);
}

void eligibility_revoke(struct eligibility *eligibility, struct slice topic, int32_t index,
                        int32_t partition_epoch)
{
    struct errand *errand = errand_new(eligibility);
    errand->topic = arena_copy(&errand->arena, topic);
    errand->index = index;
    errand->ops[errand->op_count++] = (struct zk_op){
        ZK_CHECK, zk_state_path(&errand->arena, topic, index), .version = partition_epoch};
    errand->ops[errand->op_count++] = (struct zk_op){
        ZK_DELETE, zk_eligible_path(&errand->arena, topic, index), .version = ZK_ANY_VERSION};
    errand_run(errand);
}

static void write_report(struct eligibility *eligibility, const struct report *report,
                         struct zk_log_end *logs)
{
    struct errand *errand = errand_new(eligibility);
    struct zk_log_ends_node node = {eligibility->broker_id, eligibility->broker_epoch, logs,
                                    report->current};
    errand->ops[errand->op_count++] =
        (struct zk_op){ZK_CREATE, arena_copy(&errand->arena, slice_from(report->path)).data,
                       zk_log_ends_node_encode(&errand->arena, &node), .ephemeral = true};
    errand_run(errand);
}

static void publish(void *arg)
{
    struct eligibility *eligibility = arg;
    struct report *report = NULL;
    VEC(struct zk_log_end) logs = {0};
    MAP_EACH (log, &eligibility->leaderless, struct leaderless) {
        if (log->report)
            continue;
        if (logs.count == LOGS_PER_REPORT) {
            task_yield(&eligibility->publish);
            break;
        }
        if (!report)
            report = NEW(struct report);
        log->report = report;
        report->current++;
        VEC_PUSH(&logs, log->end);
    }
    if (!report)
        return;
    report->path = xprintf(ZK_LOG_ENDS "/%d-%" PRId64 "-%" PRIu64, eligibility->broker_id,
                           eligibility->broker_epoch, eligibility->reports_made++);
    zk_ensure_path(eligibility->scope, ZK_LOG_ENDS, NULL, NULL);
    write_report(eligibility, report, logs.items);
    VEC_FREE(&logs);
}

static void retract(struct eligibility *eligibility, struct leaderless *log)
{
    struct report *report = log->report;
    log->report = NULL;
    if (!report || --report->current)
        return;
    if (eligibility->scope) {
        struct errand *errand = errand_new(eligibility);
        errand->ops[errand->op_count++] =
            (struct zk_op){ZK_DELETE, arena_copy(&errand->arena, slice_from(report->path)).data,
                           .version = ZK_ANY_VERSION};
        errand_run(errand);
    }
    free(report->path);
    free(report);
}

static void forget(struct eligibility *eligibility, struct leaderless *log)
{
    if (!log)
        return;
    map_remove(&eligibility->leaderless, slice_from(log->key));
    retract(eligibility, log);
    free(log->key);
    free(log);
}

void eligibility_registered(struct eligibility *eligibility, int64_t broker_epoch)
{
    eligibility->broker_epoch = broker_epoch;
    MAP_EACH (log, &eligibility->leaderless, struct leaderless)
        retract(eligibility, log);
    task_defer(&eligibility->publish);
}

void eligibility_role_changed(struct eligibility *eligibility, const struct role_change *change)
{
    bool leaderless = change->role == ROLE_FOLLOWER && change->leader_id < 0;
    if (!leaderless && !eligibility->leaderless.count)
        return;
    char *key = xprintf("%s-%d", change->topic, change->index);
    forget(eligibility, map_get(&eligibility->leaderless, slice_from(key)));
    if (!leaderless) {
        free(key);
        return;
    }
    const struct log_offsets *offsets = log_offsets(change->log);
    struct leaderless *log = NEW(struct leaderless);
    log->key = key;
    log->end = (struct zk_log_end){
        .topic_id = log_topic_id(change->log),
        .index = change->index,
        .leader_epoch = change->leader_epoch,
        .last_epoch =
            offsets->next > offsets->start ? log_epoch_at(change->log, offsets->next - 1) : -1,
        .end_offset = offsets->next,
    };
    map_add(&eligibility->leaderless, slice_from(key), log);
    task_defer(&eligibility->publish);
}

struct eligibility *eligibility_new(struct os *os, struct zk_client *zk, int32_t broker_id,
                                    eligibility_revoked_cb *revoked, void *arg)
{
    struct eligibility *eligibility = NEW(struct eligibility);
    *eligibility = (struct eligibility){
        .os = os, .broker_id = broker_id, .broker_epoch = -1, .revoked = revoked, .arg = arg};
    eligibility->scope = zk_scope_open(zk, (struct zk_observer){0});
    task_init(&eligibility->publish, os, publish, eligibility);
    list_init(&eligibility->refused);
    timer_init(&eligibility->retry, os, retry_refused, eligibility);
    return eligibility;
}

void eligibility_free(struct eligibility *eligibility)
{
    if (!eligibility)
        return;
    zk_scope_close(eligibility->scope);
    eligibility->scope = NULL;
    task_cancel(&eligibility->publish);
    timer_stop(&eligibility->retry);
    LIST_EACH (errand, &eligibility->refused, struct errand, link)
        errand_free(errand);
    MAP_EACH (log, &eligibility->leaderless, struct leaderless)
        forget(eligibility, log);
    map_free(&eligibility->leaderless);
    free(eligibility);
}
