#include "integration-tests/sim/cluster/health.h"

#include <inttypes.h>

#include "broker.h"
#include "integration-tests/sim/cluster/audit.h"
#include "zk/paths.h"

enum {
    POLL_MS = 20,
    PATIENCE_MS = 60000
};

static struct problem amiss;
#define COMPLAIN(...) (problem_set(&amiss, __VA_ARGS__), amiss.text)

static bool isr_is_full(const struct ledger *ledger)
{
    return ledger->state.leader >= 0 &&
           ids_same_members(ledger->state.isr, ledger->assignment.replicas);
}

static const char *health_of_view(const struct node *node, const struct ledger *ledger)
{
    const struct partition_metadata *known =
        metadata_partition(&node->broker->metadata, slice_from(ledger->topic->name), ledger->index);
    if (!known || known->leader != ledger->state.leader ||
        known->leader_epoch != ledger->state.leader_epoch ||
        !ids_same_members(ids_of(known->isr, known->isr_count), ledger->state.isr))
        return COMPLAIN("%s has stale metadata for %s", node->host->name, ledger->name);

    const struct replica *replica = audit_replica(node, ledger);
    if (ids_contain(ledger->assignment.replicas, node->id) &&
        (!replica || replica->leader_epoch != ledger->state.leader_epoch))
        return COMPLAIN("%s has not taken its role for %s", node->host->name, ledger->name);
    if (replica && !ids_contain(ledger->assignment.replicas, node->id))
        return COMPLAIN("%s still has a role for %s, which has moved away", node->host->name,
                        ledger->name);
    return NULL;
}

static const char *health_of_partition(struct cluster *cluster, const struct ledger *ledger)
{
    if (ledger->state.leader < 0)
        return COMPLAIN("%s has no leader", ledger->name);
    if (!isr_is_full(ledger))
        return COMPLAIN("%s lacks a replica in its ISR", ledger->name);
    if (ledger->assignment.adding.count || ledger->assignment.removing.count)
        return COMPLAIN("%s is still being reassigned", ledger->name);
    NODES_EACH (node, cluster)
        if (health_of_view(node, ledger))
            return amiss.text;
    return NULL;
}

const char *health_of_cluster(struct cluster *cluster)
{
    const struct node *controller = cluster_controller(cluster);
    if (!controller)
        return "there is no controller";
    NODES_EACH (node, cluster) {
        if (!node_is_registered(node) || node->stopping)
            return COMPLAIN("%s is not registered", node->host->name);
        const struct metadata *metadata = &node->broker->metadata;
        if (metadata->controller_id != controller->id ||
            metadata->brokers.count != (size_t)cluster->size)
            return COMPLAIN("%s does not know the controller or a broker", node->host->name);
    }
    const struct znode *deletions = zookeeper_find(cluster->zookeeper, ZK_DELETE_TOPICS);
    if (deletions && deletions->stat.child_count)
        return "a topic is still being deleted";
    LEDGERS_EACH (ledger, cluster)
        if (health_of_partition(cluster, ledger))
            return amiss.text;
    return NULL;
}

const char *health_of_logs(struct cluster *cluster)
{
    const char *complaint = health_of_cluster(cluster);
    if (complaint)
        return complaint;
    LEDGERS_EACH (ledger, cluster) {
        int64_t end = audit_replica(&cluster->nodes[ledger->state.leader], ledger)->offsets->next;
        IDS_EACH (id, ledger->assignment.replicas) {
            const struct log_offsets *offsets =
                audit_replica(&cluster->nodes[*id], ledger)->offsets;
            if (offsets->high_watermark != end || offsets->next != end)
                return COMPLAIN("broker%d has %s committed to %" PRId64 " and ending at %" PRId64
                                ", not at %" PRId64,
                                *id, ledger->name, offsets->high_watermark, offsets->next, end);
        }
    }
    return NULL;
}

void health_await(struct cluster *cluster, const char *(*complaint)(struct cluster *cluster))
{
    int64_t deadline_ms = sim_now_ms(cluster->sim) + PATIENCE_MS;
    for (const char *text; (text = complaint(cluster)); sim_run_for(cluster->sim, POLL_MS))
        if (sim_now_ms(cluster->sim) > deadline_ms)
            sim_fail(cluster->sim, "the cluster does not recover: %s", text);
}

static uint64_t hash_log(const struct node *node, const struct ledger *ledger, int64_t offset)
{
    const struct inode *folder = segments_folder(node, ledger);
    struct segment_cursor cursor = {0};
    struct buf batch = {0};
    uint64_t hash = 0;
    for (struct batch_header header; segments_read(folder, &cursor, offset, &batch, &header);
         offset = header.last_offset + 1)
        hash = hash_bytes(buf_slice(&batch), hash);
    buf_free(&batch);
    return hash;
}

static void compare_replicas(struct cluster *cluster, struct ledger *ledger)
{
    struct node *leader = &cluster->nodes[ledger->state.leader];
    if (audit_replica(leader, ledger)->offsets->end < ledger_end(ledger))
        ledger_report_loss(ledger, "every replica lacks the last committed records");
    /* Replicas are compacted each at its own pace, and the disk then shows steps in between. */
    if (ledger->topic->compacted)
        return;
    uint64_t expected = hash_log(leader, ledger, ledger->highest_start);
    IDS_EACH (id, ledger->assignment.replicas) {
        struct node *node = &cluster->nodes[*id];
        if (!ledger->topic->expiring)
            audit_whole_log(node, audit_replica(node, ledger));
        if (hash_log(node, ledger, ledger->highest_start) != expected)
            sim_fail(cluster->sim, "%s: the log of %s differs from that of its leader %s",
                     ledger->name, node->host->name, leader->host->name);
    }
}

void health_compare_logs(struct cluster *cluster)
{
    LEDGERS_EACH (ledger, cluster)
        compare_replicas(cluster, ledger);
}

static bool has_rejoined(const struct node *node)
{
    if (node->lives == node->damaged_in_life || node->may_fail || !node_is_registered(node))
        return false;
    LEDGERS_EACH (ledger, node->cluster) {
        if (!ids_contain(ledger->assignment.replicas, node->id))
            continue;
        const struct replica *replica = audit_replica(node, ledger);
        if (!isr_is_full(ledger) || ledger->state_zxid < node_registration(node) || !replica ||
            replica->offsets->end < ledger_end(ledger))
            return false;
    }
    return true;
}

void health_review_damage(struct cluster *cluster)
{
    NODES_EACH (node, cluster) {
        if (!node->damaged || !has_rejoined(node))
            continue;
        sim_trace(cluster->sim, node->host->name, "is whole again");
        node->damaged = false;
        cluster->tallies[TALLY_DAMAGE_REPAIRED]++;
    }
}
