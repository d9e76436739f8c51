#include "integration-tests/sim/cluster/cluster.h"

#include "broker.h"
#include "cluster/membership.h"
#include "config/config.h"
#include "integration-tests/sim/cluster/audit.h"
#include "integration-tests/sim/cluster/znode_audit.h"
#include "integration-tests/sim/world/network.h"
#include "zk/paths.h"

static __attribute__((used)) VEC(struct cluster *) all_clusters;

struct cluster *cluster_new(uint64_t seed, int size)
{
    INVARIANT(size <= MAX_NODES);
    struct sim *sim = sim_new(seed);
    struct cluster *cluster = ARENA_NEW(&sim->arena, struct cluster, 1);
    VEC_PUSH(&all_clusters, cluster);
    cluster->sim = sim;
    cluster->size = size;
    cluster->zookeeper = zookeeper_new(sim);
    cluster->zookeeper->on_commit = znode_audit;
    cluster->zookeeper->on_commit_arg = cluster;
    NODES_EACH (node, cluster) {
        node->cluster = cluster;
        node->id = (int32_t)(node - cluster->nodes);
        node->host = sim_add_host(sim, arena_printf(&sim->arena, "broker%d", node->id).data);
    }
    return cluster;
}

struct node *cluster_node_on(struct cluster *cluster, const struct host *host)
{
    NODES_EACH (node, cluster)
        if (node->host == host)
            return node;
    return NULL;
}

struct node *cluster_controller(struct cluster *cluster)
{
    bool elected = zookeeper_find(cluster->zookeeper, ZK_CONTROLLER);
    return elected ? &cluster->nodes[cluster->books.controller_id] : NULL;
}

static void went_down(struct node *node, int exit_status)
{
    struct cluster *cluster = node->cluster;
    node->process = NULL;
    node->broker = NULL;
    node->config = NULL;
    node->stopping = false;
    node->exit_status = exit_status;
    if (cluster->on_down)
        cluster->on_down(cluster->arg, node);
}

static void exited(void *arg, int status)
{
    struct node *node = arg;
    struct cluster *cluster = node->cluster;
    if (!node->process) /* Killed earlier in this turn. */
        return;
    sim_trace(cluster->sim, node->host->name, "exits with status %d", status);
    if (status ? !node->may_fail : !node->stopping)
        sim_fail(cluster->sim, "%s exits with status %d for no good reason", node->host->name,
                 status);
    cluster->tallies[status ? TALLY_DISK_STOP : TALLY_CLEAN_STOP]++;
    config_free(node->config);
    process_exit(node->process);
    went_down(node, status);
}

static void read_note(void *arg, const char *text)
{
    static const struct {
        const char *words;
        enum tally tally;
    } telling[] = {
        {"was eligible", TALLY_ELIGIBLE_ELECTION},
        {"has the longest log", TALLY_LOG_COMPARISON},
        {"unclean election", TALLY_UNCLEAN_ELECTION},
        {"has moved from", TALLY_LOG_MOVE},
    };
    struct node *node = arg;
    for (size_t i = 0; i < COUNT_OF(telling); i++)
        node->cluster->tallies[telling[i].tally] += strstr(text, telling[i].words) != NULL;
    if (node->cluster->on_dir_offline && strstr(text, "goes offline"))
        node->cluster->on_dir_offline(node->cluster->arg, node);
    if (node->cluster->keeps_notes)
        buf_printf(&node->notes, "%s\n", text);
}

static struct broker_config *load_config(const struct node *node)
{
    char *text = xprintf("broker.id=%d\n"
                         "listeners=PLAINTEXT://%s:%d\n"
                         "log.dirs=" NODE_DATA_DIR "%s\n"
                         "zookeeper.connect=zookeeper:2181\n"
                         "%s",
                         node->id, node->host->name, NODE_PORT,
                         node->cluster->has_spare_dirs ? "," NODE_SPARE_DIR : "",
                         buf_text(&node->cluster->settings));
    struct config_input input = {.file_name = "server.properties", .text = slice_from(text)};
    struct problem problem;
    struct broker_config *config = config_load(&input, &problem);
    if (!config)
        sim_fail(node->cluster->sim, "%s", problem.text);
    free(text);
    return config;
}

void node_start(struct node *node)
{
    INVARIANT(!node->process);
    sim_trace(node->cluster->sim, node->host->name, "starts");
    node->cluster->tallies[TALLY_QUICK_RESTART] += node_registration(node) >= 0;
    node->host->silent = false;
    node->lives++;
    node->process = process_start(node->host);
    if (node->cluster->has_io_threads)
        process_give_io_threads(node->process);
    node->process->after_turn = audit_turn;
    node->process->on_note = read_note;
    node->process->arg = node;
    node->audit = audit_new(node);
    node->config = load_config(node);
    node->broker = broker_start(&node->process->os, node->config, exited, node);
}

void node_stop(struct node *node)
{
    sim_trace(node->cluster->sim, "FAULT", "%s is asked to stop", node->host->name);
    node->stopping = true;
    process_enter(node->process);
    broker_stop(node->broker);
}

void node_kill(struct node *node)
{
    if (!node->process)
        return;
    sim_trace(node->cluster->sim, "FAULT", "%s is killed", node->host->name);
    audit_last_words(node);
    process_leave_behind(node->process, node->broker);
    process_leave_behind(node->process, node->config);
    process_kill(node->process);
    went_down(node, -1);
}

void node_cut_power(struct node *node, enum loss loss)
{
    static const char *const losses[] = {
        [LOSE_NOTHING] = "nothing",
        [LOSE_EVERYTHING] = "all that was not synced",
        [LOSE_FILE_DATA] = "the unsynced contents of its files",
        [LOSE_TAILS] = "the tails of its files",
        [LOSE_AT_RANDOM] = "unsynced pages and names at random",
    };
    sim_trace(node->cluster->sim, "FAULT", "%s loses power, and with it %s", node->host->name,
              losses[loss]);
    network_forget(node->host);
    node->host->silent = true;
    node_kill(node);
    disk_restart(node->host->disk, loss);
}

void node_wipe(struct node *node)
{
    sim_trace(node->cluster->sim, "FAULT", "%s gets an empty disk", node->host->name);
    node_mark_damaged(node);
    disk_wipe(node->host->disk);
}

void node_mark_damaged(struct node *node)
{
    node->damaged = true;
    node->damaged_in_life = node->lives;
}

int64_t node_registration(const struct node *node)
{
    char path[sizeof ZK_BROKER_IDS "/0"] = ZK_BROKER_IDS "/";
    path[sizeof path - 2] = (char)('0' + node->id);
    const struct znode *znode = zookeeper_find(node->cluster->zookeeper, path);
    return znode ? znode->stat.czxid : -1;
}

bool node_is_registered(const struct node *node)
{
    int64_t epoch = node_registration(node);
    return epoch >= 0 && node->broker && node->broker->membership &&
           membership_epoch(node->broker->membership) == epoch;
}
