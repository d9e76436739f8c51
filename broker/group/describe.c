/* DescribeGroups and ListGroups. */
#include <strings.h>

#include "group/journal.h"

#define GROUP_TYPE "classic"

static void describe_roster(const struct roster *roster, struct arena *arena,
                            struct describe_groups_response_group *out)
{
    bool is_stable = roster->state == GROUP_STABLE;
    out->group_state = slice_from(group_state_name(roster->state));
    out->protocol_type = roster->protocol_type;
    out->protocol_data = is_stable ? roster->protocol_name : SLICE("");
    struct describe_groups_response_member *listed =
        WIRE_ARRAY(arena, out, members, describe_groups_response_member, roster_size(roster));
    ROSTER_EACH (member, roster) {
        listed->member_id = member->id;
        listed->group_instance_id = member->instance_id;
        listed->client_id = member->client_id;
        listed->client_host = member->client_host;
        if (is_stable) {
            listed->member_metadata = member_metadata(member, roster->protocol_name);
            listed->member_assignment = member->assignment;
        }
        listed++;
    }
}

static void describe(struct groups *groups, const struct group_call *call, struct slice id,
                     struct describe_groups_response_group *out)
{
    const struct describe_groups_request *in = call->request;
    enum kafka_error error = asker_need(call->asker, ACL_DESCRIBE, ACL_GROUP, id);
    const struct shard *shard = error ? NULL : shard_for(groups, id, &error);
    out->group_id = id;
    out->error_code = error;
    if (!shard)
        return;
    const struct group *group = group_find(shard, id);
    if (group)
        describe_roster(&group->roster, call->arena, out);
    else
        out->group_state = SLICE("Dead");
    if (in->include_authorized_operations)
        out->authorized_operations = asker_operations(call->asker, ACL_GROUP, id);
}

/* Each group once, however often it is named: a short request must not build a huge reply. */
void groups_describe(struct groups *groups, struct group_call *call)
{
    const struct describe_groups_request *in = call->request;
    struct describe_groups_response *out = call->response;
    struct map seen = {0};
    WIRE_ARRAY(call->arena, out, groups, describe_groups_response_group, in->groups_count);
    WIRE_EACH (id, in, groups) {
        if (map_get(&seen, *id))
            continue;
        describe(groups, call, *id, &out->groups[seen.count]);
        map_add(&seen, *id, out);
    }
    out->groups_count = (int32_t)seen.count;
    map_free(&seen);
    call->done(call);
}

static bool passes_filter(const char *name, const struct slice *filter, int32_t count)
{
    for (int32_t i = 0; i < count; i++) {
        struct slice wanted = filter[i];
        if (wanted.len == strlen(name) && strncasecmp(wanted.data, name, wanted.len) == 0)
            return true;
    }
    return count <= 0;
}

void groups_list(struct groups *groups, struct group_call *call)
{
    const struct list_groups_request *in = call->request;
    struct list_groups_response *out = call->response;
    bool is_wanted[GROUP_STABLE + 1];
    for (enum group_state state = GROUP_EMPTY; state <= GROUP_STABLE; state++)
        is_wanted[state] =
            passes_filter(group_state_name(state), in->states_filter, in->states_filter_count) &&
            passes_filter(GROUP_TYPE, in->types_filter, in->types_filter_count);

    bool sees_all = asker_could_on_cluster(call->asker, ACL_DESCRIBE);
    VEC(struct list_groups_response_group) listed = {0};
    MAP_EACH (shard, &groups->shards, struct shard) {
        if (shard->load) {
            out->error_code = KAFKA_COORDINATOR_LOAD_IN_PROGRESS;
            continue;
        }
        journal_catch_up(shard);
        LIST_EACH (group, &shard->groups, struct group, link)
            if (is_wanted[group->roster.state] &&
                (sees_all || asker_could(call->asker, ACL_DESCRIBE, ACL_GROUP, group->id)))
                VEC_PUSH(&listed,
                         (struct list_groups_response_group){
                             .group_id = group->id,
                             .protocol_type = group->roster.protocol_type,
                             .group_state = slice_from(group_state_name(group->roster.state)),
                             .group_type = SLICE(GROUP_TYPE),
                         });
    }
    out->groups = listed.items;
    out->groups_count = (int32_t)listed.count;
    call->done(call);
    VEC_FREE(&listed);
}
