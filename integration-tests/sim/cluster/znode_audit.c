#include "integration-tests/sim/cluster/znode_audit.h"

#include <inttypes.h>

#include "integration-tests/sim/cluster/audit.h"
#include "zk/paths.h"

static bool is_at(const struct znode *znode, const char *path)
{
    return znode && strcmp(znode->path, path) == 0;
}

static void topic_deleted(struct cluster *cluster, const char *topic)
{
    cluster->tallies[TALLY_TOPIC_DELETION]++;
    LEDGERS_EACH (ledger, cluster) {
        if (strcmp(ledger->topic->name, topic) != 0)
            continue;
        if (!ledger->topic->transient)
            sim_fail(cluster->sim, "the topic %s is deleted unasked", topic);
        ledger->deleted = true;
    }
}

static void topic_written(struct cluster *cluster, const struct znode *znode)
{
    struct zk_topic_node topic;
    struct problem problem;
    if (!zk_topic_node_decode(&cluster->sim->arena, znode->data, &topic, &problem))
        sim_fail(cluster->sim, "%s: %s", znode->path, problem.text);
    if (ledger_find(cluster, slice_from(znode->name), (int32_t)topic.partition_count))
        sim_fail(cluster->sim, "the topic %s loses a partition", znode->name);
    for (int32_t index = 0; (size_t)index < topic.partition_count; index++) {
        struct ledger *ledger = ledger_find(cluster, slice_from(znode->name), index);
        cluster->tallies[TALLY_PARTITION_ADDED] += !ledger && znode->stat.version > 0;
        if (!ledger)
            ledger = ledger_new(cluster, slice_from(znode->name), topic.id, index);
        if (!uuid_equal(ledger->topic_id, topic.id))
            sim_fail(cluster->sim, "the topic %s changes its id", znode->name);
        struct assignment *now = &topic.partitions[index];
        cluster->tallies[TALLY_REASSIGNMENT] += ledger->assignment.adding.count > now->adding.count;
        ledger->assignment = *now;
    }
}

static void check_state(const struct ledger *ledger, const struct zk_state_node *state)
{
    const struct cluster *cluster = ledger->cluster;
    const struct zk_state_node *old = &ledger->state;
    const char *fault = NULL;
    if (state->leader_epoch < old->leader_epoch)
        fault = "the leader epoch goes back";
    else if (state->leader != old->leader && state->leader_epoch == old->leader_epoch)
        fault = "the leader changes within an epoch";
    else if (state->leader >= 0 && !ids_contain(state->isr, state->leader))
        fault = "the leader is not in the ISR";
    else if (state->controller_epoch < old->controller_epoch)
        fault = "the controller epoch goes back";
    else if (cluster->zookeeper->writer != cluster->nodes[cluster->books.controller_id].host)
        fault = "its state is written by a broker that has been replaced as controller";
    if (fault)
        sim_fail(cluster->sim, "%s: %s", ledger->name, fault);
}

/* A role shows that the controller knows of this life, so damage in an earlier one is no excuse. */
static void check_newcomers(const struct ledger *ledger, const struct zk_state_node *state)
{
    IDS_EACH (id, state->isr) {
        const struct replica *replica = audit_replica(&ledger->cluster->nodes[*id], ledger);
        if (replica && !ids_contain(ledger->state.isr, *id) &&
            replica->offsets->next < ledger_end(ledger))
            ledger_report_loss(ledger,
                               "broker%d joins the ISR with a log that ends at %" PRId64
                               ", but %" PRId64 " records are committed",
                               *id, replica->offsets->next, ledger_end(ledger));
    }
}

static void state_written(struct cluster *cluster, const struct znode *znode, const char *topic)
{
    int32_t index;
    INVARIANT(slice_to_i32(slice_from(znode->parent->name), &index));
    struct ledger *ledger = ledger_find(cluster, slice_from(topic), index);
    struct zk_state_node state;
    struct problem problem = {"there is no such partition"};
    if (!ledger || !zk_state_node_decode(&cluster->sim->arena, znode->data, &state, &problem))
        sim_fail(cluster->sim, "%s: %s", znode->path, problem.text);
    check_state(ledger, &state);
    check_newcomers(ledger, &state);

    if (ledger->state_zxid) {
        cluster->tallies[TALLY_ISR_SHRUNK] += state.isr.count < ledger->state.isr.count;
        cluster->tallies[TALLY_ISR_GROWN] += state.isr.count > ledger->state.isr.count;
    }
    if (state.leader >= 0) {
        cluster->tallies[TALLY_LEADER_CHANGE] +=
            ledger->last_leader >= 0 && ledger->last_leader != state.leader;
        ledger->last_leader = state.leader;
    }
    ledger->state = state;
    ledger->state_zxid = znode->stat.mzxid;
    audit_isr(ledger);
    if (cluster->on_state_change)
        cluster->on_state_change(cluster->arg);
}

static void controller_epoch_written(struct cluster *cluster, const struct znode *znode)
{
    struct books *books = &cluster->books;
    int64_t epoch;
    if (!slice_to_i64(znode->data, &epoch) || epoch <= books->controller_epoch)
        sim_fail(cluster->sim, "the controller epoch does not rise from %" PRId64,
                 books->controller_epoch);
    cluster->tallies[TALLY_CONTROLLER_CHANGE] += epoch > 1;
    books->controller_epoch = epoch;
    books->controller_id = cluster_node_on(cluster, cluster->zookeeper->writer)->id;
}

static void registration_deleted(struct cluster *cluster, const struct znode *znode)
{
    const struct node *node = &cluster->nodes[znode->name[0] - '0'];
    const struct host *remover = cluster->zookeeper->writer;
    if (remover && remover != node->host)
        cluster->tallies[node->process && node->registered_in_life == node->lives
                             ? TALLY_WRONG_SUSPICION
                             : TALLY_SUSPICION]++;
}

static void registration_written(struct cluster *cluster, const struct znode *znode)
{
    struct node *node = &cluster->nodes[znode->name[0] - '0'];
    node->registered_in_life = node->lives;
}

static void trace(struct cluster *cluster, enum zk_change change, const struct znode *znode)
{
    static const char *const verbs[] = {"creates", "deletes", "sets"};
    const struct host *writer = cluster->zookeeper->writer;
    bool dull = change == ZK_DELETED || is_at(znode->parent, ZK_BROKER_IDS) ||
                is_at(znode->parent, ZK_REGISTRATIONS);
    sim_trace(cluster->sim, "zookeeper", "%s %s %s (zxid %" PRId64 ", version %d) %.*s",
              writer ? writer->name : "the server", verbs[change], znode->path,
              cluster->zookeeper->leader.tree.zxid, znode->stat.version,
              SLICE_ARGS(dull ? SLICE_NULL : znode->data));
}

void znode_audit(void *arg, enum zk_change change, const struct znode *znode)
{
    struct cluster *cluster = arg;
    if (change == ZK_CHILDREN_CHANGED)
        return;
    trace(cluster, change, znode);
    bool deleted = change == ZK_DELETED;
    if (is_at(znode->parent, ZK_TOPICS)) {
        if (deleted)
            topic_deleted(cluster, znode->name);
        else
            topic_written(cluster, znode);
    } else if (is_at(znode->parent, ZK_BROKER_IDS)) {
        (deleted ? registration_deleted : registration_written)(cluster, znode);
    } else if (change == ZK_DATA_CHANGED && is_at(znode, ZK_CONTROLLER_EPOCH)) {
        controller_epoch_written(cluster, znode);
    } else if (!deleted && strcmp(znode->name, "state") == 0) {
        state_written(cluster, znode, znode->parent->parent->parent->name);
    }
}
