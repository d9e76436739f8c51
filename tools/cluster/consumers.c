#include "tools/cluster/consumers.h"

#include "tools/cli/output.h"
#include "tools/cluster/brokers.h"
#include "tools/cluster/offsets.h"
#include "wire/base/bytes.h"

enum {
    NEWEST_ASSIGNMENT = 3
};

static bool add_groups(const void *body, json_t *rows)
{
    const struct list_groups_response *response = body;
    WIRE_EACH (group, response, groups)
        json_array_append_new(rows,
                              json_pack("{s:o, s:o, s:o}", "group", zk_json_text(group->group_id),
                                        "state", zk_json_text(group->group_state), "protocol",
                                        zk_json_text(group->protocol_type)));
    return !response->error_code;
}

static const struct list_groups_request every_group;

const struct listing group_listing = {
    "group", "group list", {.api = API_LIST_GROUPS, 4, &every_group}, add_groups};

/* What the group has of one topic; each array has an element for each partition. */
struct holding {
    const struct seen_topic *topic;
    int64_t *committed;
    const struct describe_groups_response_member **owners;
};

struct tally {
    struct cli *cli;
    const struct picture *picture;
    struct map holdings;
};

/* NULL if there is no such partition. */
static struct holding *holding_of(struct tally *tally, struct slice name, int32_t index)
{
    const struct seen_topic *topic = picture_topic(tally->picture, name);
    if (!topic || (size_t)index >= topic->partitions.count)
        return NULL;
    struct holding *holding = map_get(&tally->holdings, name);
    if (holding)
        return holding;
    struct arena *arena = &tally->cli->arena;
    size_t count = topic->partitions.count;
    holding = ARENA_NEW(arena, struct holding, 1);
    *holding =
        (struct holding){topic, offsets_unknown(arena, count),
                         ARENA_NEW(arena, const struct describe_groups_response_member *, count)};
    map_add(&tally->holdings, name, holding);
    return holding;
}

static void take_assignment(struct tally *tally,
                            const struct describe_groups_response_member *member)
{
    if (member->member_assignment.len < sizeof(int16_t))
        return;
    int16_t version =
        (int16_t)max_i64(min_i64(load_i16(member->member_assignment.data), NEWEST_ASSIGNMENT), 0);
    struct slice bytes = slice_skip(member->member_assignment, sizeof(int16_t));
    struct problem problem;
    const struct consumer_protocol_assignment *assignment = wire_decode(
        &consumer_protocol_assignment_type, version, &bytes, &tally->cli->arena, &problem);
    if (!assignment)
        return;
    WIRE_EACH (assigned, assignment, assigned_partitions) {
        WIRE_EACH (index, assigned, partitions) {
            struct holding *holding = holding_of(tally, assigned->topic, *index);
            if (holding)
                holding->owners[*index] = member;
        }
    }
}

static void take_offsets(struct tally *tally, const struct offset_fetch_response *offsets)
{
    WIRE_EACH (topic, offsets, topics) {
        WIRE_EACH (partition, topic, partitions) {
            struct holding *holding = holding_of(tally, topic->name, partition->partition_index);
            if (holding && !partition->error_code)
                holding->committed[partition->partition_index] = partition->committed_offset;
        }
    }
}

/* Returns the lag that is known. */
static int64_t add_rows(struct tally *tally, const struct holding *holding, json_t *rows)
{
    int64_t total = 0;
    const int64_t *ends =
        offsets_of_leaders(tally->cli, tally->picture, holding->topic, HIGH_WATERMARK);
    for (size_t i = 0; i < holding->topic->partitions.count; i++) {
        const struct describe_groups_response_member *owner = holding->owners[i];
        int64_t committed = holding->committed[i];
        if (committed < 0 && !owner)
            continue;
        int64_t lag = committed < 0 || ends[i] < 0 ? UNKNOWN : max_i64(ends[i] - committed, 0);
        total += max_i64(lag, 0);
        json_array_append_new(
            rows,
            json_pack("{s:o, s:i, s:o, s:o, s:o, s:o, s:o}", "topic",
                      json_text(holding->topic->name), "partition", (int)i, "committed",
                      json_known(committed), "end", json_known(ends[i]), "lag", json_known(lag),
                      "client", owner ? zk_json_text(owner->client_id) : json_null(), "host",
                      owner ? zk_json_text(owner->client_host) : json_null()));
    }
    return total;
}

static json_t *group_json(struct tally *tally, const struct describe_groups_response_group *group,
                          const struct offset_fetch_response *offsets, int32_t coordinator)
{
    take_offsets(tally, offsets);
    WIRE_EACH (member, group, members) {
        if (slice_is(group->protocol_type, "consumer"))
            take_assignment(tally, member);
    }
    json_t *rows = json_array();
    json_int_t lag = 0;
    MAP_EACH (holding, &tally->holdings, struct holding)
        lag += add_rows(tally, holding, rows);
    map_free(&tally->holdings);
    return json_pack("{s:o, s:o, s:i, s:i, s:I, s:o}", "group", zk_json_text(group->group_id),
                     "state", zk_json_text(group->group_state), "coordinator", coordinator,
                     "members", group->members_count, "lag", lag, "partitions", rows);
}

json_t *consumers_describe(struct cli *cli, const struct picture *picture, const char *group,
                           int32_t coordinator, struct problem *problem)
{
    struct slice name = slice_from(group);
    struct describe_groups_request describe = {.groups = &name, .groups_count = 1};
    struct offset_fetch_request fetch = {.group_id = name, .topics_count = -1};
    const struct describe_groups_response *described = brokers_try_call(
        cli, (struct call){coordinator, API_DESCRIBE_GROUPS, 5, .body = &describe}, problem);
    const struct offset_fetch_response *offsets = brokers_try_call(
        cli, (struct call){coordinator, API_OFFSET_FETCH, 7, .body = &fetch}, problem);
    if (!described || !offsets)
        return NULL;
    int error =
        described->groups_count == 1 ? described->groups->error_code : KAFKA_UNKNOWN_SERVER_ERROR;
    if (error || offsets->error_code) {
        problem_set(problem, "its coordinator answered %s",
                    kafka_error_name(error ? error : offsets->error_code));
        return NULL;
    }
    return group_json(&(struct tally){.cli = cli, .picture = picture}, described->groups, offsets,
                      coordinator);
}
