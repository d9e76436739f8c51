#include "integration-tests/sim/clients/member.h"

#include <inttypes.h>

#include "integration-tests/sim/clients/reader.h"

enum {
    SESSION_TIMEOUT_MS = 1500,
    REBALANCE_TIMEOUT_MS = 1000
};

#define GROUP_ID SLICE("group")
#define PROTOCOL_TYPE SLICE("simulated")

struct member {
    struct site *site;
    struct group_record *group;
    struct line line;
    struct timer timer;
    int32_t coordinator; /* -1 if unknown. */
    struct slice id;
    int32_t generation; /* -1 until it has its partitions. */
    int32_t joined_generation;
    int64_t joins;
    unsigned assigned; /* A bit for each partition. */
    struct reader *readers[GROUP_MAX_PARTITIONS];
    int64_t floors[GROUP_MAX_PARTITIONS];
    int64_t committing[GROUP_MAX_PARTITIONS];
};

static void ask(struct member *member, int16_t api_key, const void *body, peer_reply_cb *done)
{
    int64_t wait_ms = api_key == API_JOIN_GROUP ? REBALANCE_TIMEOUT_MS : 0;
    line_send(&member->line, member->coordinator, api_key, body, member->site->timeout_ms + wait_ms,
              done, member);
}

/* After any trouble it joins again, so that a commit still in flight meets a newer generation. */
static bool succeeded(struct member *member, const char *api, int error)
{
    if (!error)
        return true;
    sim_trace(member->site->sim, member->line.name, "%s fails with %s", api,
              kafka_error_name(error));
    if (error == KAFKA_UNKNOWN_MEMBER_ID) {
        member->id = SLICE("");
    } else if (error != KAFKA_REBALANCE_IN_PROGRESS && error != KAFKA_ILLEGAL_GENERATION &&
               error != KAFKA_MEMBER_ID_REQUIRED) {
        if (error != KAFKA_NETWORK_EXCEPTION)
            line_expect_retriable(&member->line, api, error);
        member->coordinator = -1;
    }
    member->generation = -1;
    for (int32_t i = 0; i < member->group->partitions; i++)
        reader_stop(member->readers[i]);
    site_schedule(member->site, &member->timer, 10, 200);
    return false;
}

static bool answered(struct member *member, const char *api, const struct peer_reply *reply)
{
    return line_answered(&member->line, reply) || succeeded(member, api, KAFKA_NETWORK_EXCEPTION);
}

static void coordinator_found(void *arg, const struct peer_reply *reply)
{
    struct member *member = arg;
    const struct find_coordinator_response *response = reply->body;
    if (!answered(member, "FindCoordinator", reply) ||
        !succeeded(member, "FindCoordinator", response->coordinators->error_code))
        return;
    member->coordinator = response->coordinators->node_id;
    site_schedule(member->site, &member->timer, 0, 0);
}

static void find_coordinator(struct member *member)
{
    struct slice key = GROUP_ID;
    struct find_coordinator_request request = {.coordinator_keys = &key,
                                               .coordinator_keys_count = 1};
    member->coordinator = site_any_broker(member->site);
    ask(member, API_FIND_COORDINATOR, &request, coordinator_found);
}

static void resume(struct member *member, int32_t index, int64_t offset)
{
    struct cluster *cluster = member->site->cluster;
    const struct group_record *group = member->group;
    if (offset > group->attempted[index] ||
        (max_i64(offset, 0) < member->floors[index] && !cluster->may_lose_records))
        sim_fail(cluster->sim,
                 "%s is told to resume %s-%d at %" PRId64 ", but %" PRId64
                 " was committed and %" PRId64 " read",
                 member->line.name, group->topic, index, offset, member->floors[index],
                 group->attempted[index]);
    cluster->tallies[TALLY_OFFSET_RESUMED] += offset > 0;
    reader_start(member->readers[index], max_i64(offset, 0));
}

static void offsets_fetched(void *arg, const struct peer_reply *reply)
{
    struct member *member = arg;
    const struct offset_fetch_response *response = reply->body;
    if (!answered(member, "OffsetFetch", reply) ||
        !succeeded(member, "OffsetFetch", response->groups->error_code))
        return;
    WIRE_EACH (partition, response->groups->topics, partitions) {
        if (!succeeded(member, "OffsetFetch", partition->error_code))
            return;
        if (member->assigned & 1U << partition->partition_index)
            resume(member, partition->partition_index, partition->committed_offset);
    }
    member->generation = member->joined_generation;
    site_schedule(member->site, &member->timer, 10, 300);
}

static void synced(void *arg, const struct peer_reply *reply)
{
    struct member *member = arg;
    const struct sync_group_response *response = reply->body;
    if (!answered(member, "SyncGroup", reply) ||
        !succeeded(member, "SyncGroup", response->error_code))
        return;
    if (response->assignment.len != 1)
        sim_fail(member->site->sim, "%s gets an assignment that nobody made", member->line.name);
    member->assigned = (unsigned char)*response->assignment.data;

    int32_t indexes[GROUP_MAX_PARTITIONS] = {0, 1, 2, 3};
    struct offset_fetch_request_group_topic topic = {.name = slice_from(member->group->topic),
                                                     .partition_indexes = indexes,
                                                     .partition_indexes_count =
                                                         member->group->partitions};
    struct offset_fetch_request_group group = {
        .group_id = GROUP_ID, .member_epoch = -1, .topics = &topic, .topics_count = 1};
    struct offset_fetch_request request = {.groups = &group, .groups_count = 1};
    ask(member, API_OFFSET_FETCH, &request, offsets_fetched);
}

static void assign(const struct member *member, const struct join_group_response *joined,
                   struct arena *arena, struct sync_group_request *request)
{
    int32_t count = joined->members_count;
    char *shares = ARENA_NEW(arena, char, count);
    WIRE_ARRAY(arena, request, assignments, sync_group_request_assignment, count);
    for (int32_t i = 0; i < count; i++) {
        request->assignments[i].member_id = joined->members[i].member_id;
        request->assignments[i].assignment = (struct slice){&shares[i], 1};
    }
    for (int32_t index = 0; count && index < member->group->partitions; index++)
        shares[(index + joined->generation_id) % count] |= (char)(1 << index);
}

static void joined(void *arg, const struct peer_reply *reply)
{
    struct member *member = arg;
    const struct join_group_response *response = reply->body;
    if (!answered(member, "JoinGroup", reply))
        return;
    if (!response->error_code || response->error_code == KAFKA_MEMBER_ID_REQUIRED)
        member->id = arena_copy(&member->site->sim->arena, response->member_id);
    if (!succeeded(member, "JoinGroup", response->error_code))
        return;
    member->joined_generation = response->generation_id;
    struct arena arena = {0};
    struct sync_group_request request = {.group_id = GROUP_ID,
                                         .generation_id = response->generation_id,
                                         .member_id = member->id,
                                         .protocol_type = PROTOCOL_TYPE,
                                         .protocol_name = response->protocol_name};
    assign(member, response, &arena, &request);
    ask(member, API_SYNC_GROUP, &request, synced);
    arena_free(&arena);
}

static void join(struct member *member)
{
    /* Each join differs from the last, and so starts a generation whose record has to commit. */
    member->joins++;
    memcpy(member->floors, member->group->acknowledged, sizeof member->floors);
    struct join_group_request_protocol protocol = {.name = SLICE("rotate"),
                                                   .metadata = SLICE_OF(member->joins)};
    struct join_group_request request = {.group_id = GROUP_ID,
                                         .session_timeout_ms = SESSION_TIMEOUT_MS,
                                         .rebalance_timeout_ms = REBALANCE_TIMEOUT_MS,
                                         .member_id = member->id,
                                         .protocol_type = PROTOCOL_TYPE,
                                         .protocols = &protocol,
                                         .protocols_count = 1};
    ask(member, API_JOIN_GROUP, &request, joined);
}

static void committed(void *arg, const struct peer_reply *reply)
{
    struct member *member = arg;
    const struct offset_commit_response *response = reply->body;
    if (!answered(member, "OffsetCommit", reply))
        return;
    WIRE_EACH (partition, response->topics, partitions) {
        if (!succeeded(member, "OffsetCommit", partition->error_code))
            return;
        int64_t *acknowledged = &member->group->acknowledged[partition->partition_index];
        *acknowledged = max_i64(*acknowledged, member->committing[partition->partition_index]);
        member->site->cluster->tallies[TALLY_OFFSET_COMMIT]++;
    }
    site_schedule(member->site, &member->timer, 10, 300);
}

static void commit(struct member *member)
{
    struct group_record *group = member->group;
    struct offset_commit_request_partition partitions[GROUP_MAX_PARTITIONS];
    struct offset_commit_request_topic topic = {.name = slice_from(group->topic),
                                                .partitions = partitions};
    for (int32_t index = 0; index < group->partitions; index++) {
        if (!(member->assigned & 1U << index))
            continue;
        int64_t position = member->committing[index] = member->readers[index]->position;
        group->attempted[index] = max_i64(group->attempted[index], position);
        partitions[topic.partitions_count++] = (struct offset_commit_request_partition){
            .partition_index = index, .committed_offset = position, .committed_leader_epoch = -1};
    }
    struct offset_commit_request request = {.group_id = GROUP_ID,
                                            .generation_id_or_member_epoch = member->generation,
                                            .member_id = member->id,
                                            .topics = &topic,
                                            .topics_count = 1};
    ask(member, API_OFFSET_COMMIT, &request, committed);
}

static void heartbeat_answered(void *arg, const struct peer_reply *reply)
{
    struct member *member = arg;
    const struct heartbeat_response *response = reply->body;
    if (!answered(member, "Heartbeat", reply) ||
        !succeeded(member, "Heartbeat", response->error_code))
        return;
    if (member->assigned)
        commit(member);
    else
        site_schedule(member->site, &member->timer, 100, 400);
}

static void act(void *arg)
{
    struct member *member = arg;
    struct heartbeat_request heartbeat = {
        .group_id = GROUP_ID, .generation_id = member->generation, .member_id = member->id};
    if (member->group->dismissed)
        return;
    if (member->coordinator < 0)
        find_coordinator(member);
    else if (member->generation < 0)
        join(member);
    else
        ask(member, API_HEARTBEAT, &heartbeat, heartbeat_answered);
}

void member_new(struct site *site, struct group_record *group)
{
    INVARIANT(group->partitions <= GROUP_MAX_PARTITIONS);
    struct member *member = ARENA_NEW(&site->sim->arena, struct member, 1);
    *member = (struct member){.site = site,
                              .group = group,
                              .line = line_named(site, "member"),
                              .coordinator = -1,
                              .id = SLICE(""),
                              .generation = -1};
    for (int32_t i = 0; i < group->partitions; i++)
        member->readers[i] = reader_new(site, site_target(site, group->topic, i));
    timer_init(&member->timer, &site->process->os, act, member);
    site_back_off(site, &member->timer);
}
