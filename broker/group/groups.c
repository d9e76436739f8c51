/* Shards come and go with the leadership of their partitions. */
#include "group/groups.h"

#include "config/topic_name.h"
#include "group/capacity.h"
#include "group/journal.h"
#include "group/members.h"
#include "group/replay.h"
#include "group/staged.h"
#include "group/sweeper.h"
#include "replica/loader.h"
#include "zk/client.h"

static bool on_record(void *arg, const struct batch_header *batch, const struct record *record)
{
    return replay_record(arg, batch, record);
}

static void on_loaded(void *arg)
{
    struct shard *shard = arg;
    shard->load = NULL;
    LIST_EACH (group, &shard->groups, struct group, link)
        members_resume(group);
    sweeper_welcome(shard);
}

static void open_shard(struct groups *groups, const struct role_change *change)
{
    struct shard *shard = NEW(struct shard);
    shard->owner = groups;
    shard->index = change->index;
    shard->partition = change->partition;
    shard->log = change->log;
    list_init(&shard->groups);
    list_init(&shard->writes);
    map_add(&groups->shards, SLICE_OF(shard->index), shard);
    shard->load = loader_start(&(struct loader_options){
        .partition = shard->partition,
        .line = &groups->loads,
        .buffer_bytes = (size_t)groups->config->offsets_load_buffer_size,
        .commit_patience_ms = groups->config->offsets_commit_timeout_ms,
        .on_record = on_record,
        .on_loaded = on_loaded,
        .arg = shard,
    });
}

static void close_shard(struct shard *shard)
{
    struct groups *groups = shard->owner;
    loader_cancel(shard->load);
    sweeper_forget(shard);
    journal_abandon(shard);
    staged_forget(shard);
    LIST_EACH (group, &shard->groups, struct group, link)
        members_resign(group);

    list_splice(&groups->discarded, &shard->groups);
    task_yield(&groups->free_discarded);
    map_remove(&groups->shards, SLICE_OF(shard->index));
    map_free(&shard->groups_by_id);
    free(shard);
}

static void free_discarded_slice(void *arg)
{
    struct groups *groups = arg;
    size_t items = 0;
    LIST_EACH (group, &groups->discarded, struct group, link) {
        if (items >= ITEMS_PER_SLICE) {
            task_yield(&groups->free_discarded);
            return;
        }
        items += 1 + group->offsets.count + roster_size(&group->roster);
        group_free(group);
    }
}

/* A leader that only gets a new epoch keeps its groups: nobody else has written to its log. */
static void on_role(void *arg, const struct role_change *change)
{
    struct groups *groups = arg;
    if (strcmp(change->topic, OFFSETS_TOPIC) != 0)
        return;
    struct shard *shard = map_get(&groups->shards, SLICE_OF(change->index));
    if (change->role == ROLE_LEADER && !shard)
        open_shard(groups, change);
    else if (change->role != ROLE_LEADER && shard)
        close_shard(shard);
}

struct groups *groups_start(struct os *os, const struct broker_config *config,
                            struct metadata *metadata, struct replicas *replicas,
                            struct live_config *live_config, struct zk_client *zk)
{
    struct groups *groups = NEW(struct groups);
    groups->os = os;
    groups->config = config;
    groups->metadata = metadata;
    groups->live_config = live_config;
    groups->zk = zk_scope_open(zk, (struct zk_observer){0});
    capacity_init(groups);
    list_init(&groups->loads);
    list_init(&groups->discarded);
    task_init(&groups->free_discarded, os, free_discarded_slice, groups);
    groups->sweeper = sweeper_start(groups, metadata);
    groups->roles = (struct role_observer){.on_role = on_role, .arg = groups};
    replicas_observe(replicas, &groups->roles);
    return groups;
}

void groups_free(struct groups *groups)
{
    if (!groups)
        return;
    list_remove(&groups->roles.link);
    zk_scope_close(groups->zk);
    MAP_EACH (shard, &groups->shards, struct shard)
        close_shard(shard);
    map_free(&groups->shards);
    sweeper_free(groups->sweeper);
    task_cancel(&groups->free_discarded);
    LIST_EACH (group, &groups->discarded, struct group, link)
        group_free(group);
    free(groups);
}
