#include "cluster/outage.h"

#include "os/note.h"
#include "zk/cluster_nodes.h"
#include "zk/paths.h"

enum {
    INQUIRY_PAUSE_MS = 30000
};

struct outage {
    struct os *os;
    struct zk_client_options options;
    const char *cluster_id;
    struct zk_client *client; /* NULL between inquiries. */
    struct zk_scope *scope;
    struct timer pause;
    bool cluster_was_there;
};

void outage_note_lost_cluster(struct os *os, const char *cluster_id, const char *found_id)
{
    note_error(os,
               "ZooKeeper has lost this cluster's data: " ZK_CLUSTER_ID " was %s and is now %s. "
               "Partitions keep their leaders and their data, but none can fail over. Restore "
               "ZooKeeper's dataDir and dataLogDir; the broker then rejoins by itself",
               cluster_id, found_id ? found_id : "missing");
}

static void end_inquiry(struct outage *outage)
{
    if (!outage->client)
        return;
    zk_scope_close(outage->scope);
    zk_client_close(outage->client, NULL, NULL);
    outage->client = NULL;
}

static void judge(struct outage *outage, const struct zk_result *result)
{
    struct arena arena = {0};
    struct problem problem;
    const char *id = result->error ? NULL : zk_cluster_id_decode(&arena, result->data, &problem);
    bool same = id && strcmp(id, outage->cluster_id) == 0;
    if (!same)
        outage_note_lost_cluster(outage->os, outage->cluster_id, id);
    else if (outage->cluster_was_there) /* At first, the old session may be about to reconnect. */
        note_error(outage->os,
                   "ZooKeeper takes new sessions but refuses this broker's, so its data is older "
                   "than the broker has seen. Restore its latest data, or restart every broker to "
                   "go on from the older data");
    outage->cluster_was_there = same;
    arena_free(&arena);
}

static void cluster_id_read(void *arg, const struct zk_result *result)
{
    struct outage *outage = arg;
    if (result->error == ZK_ABANDONED)
        return;
    if (result->error == ZK_OK || result->error == ZK_NO_NODE)
        judge(outage, result);
    end_inquiry(outage);
    timer_start(&outage->pause, INQUIRY_PAUSE_MS);
}

static void inquire(void *arg)
{
    struct outage *outage = arg;
    outage->client = zk_client_new(outage->os, &outage->options);
    outage->scope = zk_scope_open(outage->client, (struct zk_observer){0});
    zk_read(outage->scope, ZK_GET, ZK_CLUSTER_ID, false, cluster_id_read, outage);
}

struct outage *outage_begin(struct os *os, const struct zk_client_options *options,
                            const char *cluster_id)
{
    struct outage *outage = NEW(struct outage);
    *outage = (struct outage){.os = os, .options = *options, .cluster_id = cluster_id};
    outage->options.gated = false;
    timer_init(&outage->pause, os, inquire, outage);
    inquire(outage);
    return outage;
}

void outage_end(struct outage *outage)
{
    if (!outage)
        return;
    end_inquiry(outage);
    timer_stop(&outage->pause);
    free(outage);
}
