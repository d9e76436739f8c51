#include "group/records.h"

#include "wire/versioned.h"

enum {
    OFFSET_KEY_VERSION = 1,
    ROSTER_KEY_VERSION = 2,
    OFFSET_VALUE_VERSION = 3,
    EXPIRING_OFFSET_VALUE_VERSION = 1, /* The only one with an expiry time. */
    ROSTER_VALUE_VERSION = 3,
};

void group_records_add_offset(struct batch_builder *batch, int64_t wall_ms,
                              const struct offset_commit_key *key,
                              const struct offset_commit_value *value)
{
    bool expires = value && value->expire_timestamp != NO_TIMESTAMP;
    int16_t version = expires ? EXPIRING_OFFSET_VALUE_VERSION : OFFSET_VALUE_VERSION;
    versioned_add_record(batch, wall_ms,
                         (struct versioned){&offset_commit_key_type, OFFSET_KEY_VERSION, key},
                         (struct versioned){&offset_commit_value_type, version, value});
}

static struct group_metadata_value *snapshot(const struct roster *roster, struct arena *arena)
{
    struct group_metadata_value *value = ARENA_NEW(arena, struct group_metadata_value, 1);
    value->protocol_type = roster->protocol_type;
    value->generation = roster->generation;
    value->protocol = roster->protocol_name;
    value->leader = roster->leader ? roster->leader->id : SLICE_NULL;
    value->current_state_timestamp = roster->state_since_wall_ms;
    struct group_metadata_value_member *stored =
        WIRE_ARRAY(arena, value, members, group_metadata_value_member, roster_size(roster));
    ROSTER_EACH (member, roster)
        *stored++ = (struct group_metadata_value_member){
            .member_id = member->id,
            .group_instance_id = member->instance_id,
            .client_id = member->client_id,
            .client_host = member->client_host,
            .rebalance_timeout = member->rebalance_timeout_ms,
            .session_timeout = member->session_timeout_ms,
            .subscription = member_metadata(member, roster->protocol_name),
            .assignment = member->assignment,
        };
    return value;
}

void group_records_add_roster(struct batch_builder *batch, int64_t wall_ms, struct slice group_id,
                              const struct roster *roster)
{
    struct arena arena = {0};
    struct group_metadata_key key = {.group = group_id};
    versioned_add_record(batch, wall_ms,
                         (struct versioned){&group_metadata_key_type, ROSTER_KEY_VERSION, &key},
                         (struct versioned){&group_metadata_value_type, ROSTER_VALUE_VERSION,
                                            roster ? snapshot(roster, &arena) : NULL});
    arena_free(&arena);
}

struct group_record group_record_read(struct slice key, struct slice value, struct arena *arena)
{
    struct group_record record = {.kind = GROUP_RECORD_UNREADABLE};
    if (key.len < sizeof(int16_t))
        return record;

    int16_t version = versioned_version(key);
    if (version < 0 || version > ROSTER_KEY_VERSION) {
        record.kind = GROUP_RECORD_FOREIGN;
    } else if (version == ROSTER_KEY_VERSION) {
        const struct group_metadata_key *read =
            versioned_read(&group_metadata_key_type, key, arena);
        record.roster = versioned_read(&group_metadata_value_type, value, arena);
        if (read && (record.roster || !value.data)) {
            record.kind = GROUP_RECORD_ROSTER;
            record.key.group = read->group;
        }
    } else {
        const struct offset_commit_key *read = versioned_read(&offset_commit_key_type, key, arena);
        record.offset = versioned_read(&offset_commit_value_type, value, arena);
        if (read && (record.offset || !value.data)) {
            record.kind = GROUP_RECORD_OFFSET;
            record.key = *read;
        }
    }
    return record;
}

static void restore_member(struct roster *roster, const struct group_metadata_value_member *stored)
{
    /* Old versions of Kafka could store an instance twice. The other member will join again. */
    struct slice instance_id = stored->group_instance_id;
    if (map_get(&roster->members_by_id, stored->member_id) ||
        (instance_id.data && map_get(&roster->members_by_instance, instance_id)))
        return;

    struct member *member = roster_add(roster, stored->member_id, instance_id);
    owned_slice_set(&member->client_id, stored->client_id);
    owned_slice_set(&member->client_host, stored->client_host);
    owned_slice_set(&member->assignment, stored->assignment);
    member->session_timeout_ms = stored->session_timeout;
    member->rebalance_timeout_ms =
        stored->rebalance_timeout < 0 ? stored->session_timeout : stored->rebalance_timeout;
    struct join_group_request_protocol offer = {roster->protocol_name, stored->subscription};
    roster_set_offers(roster, member, &offer, 1);
}

void roster_restore(struct roster *roster, const struct group_metadata_value *stored)
{
    roster->state = stored->members_count ? GROUP_STABLE : GROUP_EMPTY;
    roster->state_since_wall_ms = stored->current_state_timestamp;
    roster->generation = stored->generation;
    if (stored->protocol_type.len)
        owned_slice_set(&roster->protocol_type, stored->protocol_type);
    owned_slice_set(&roster->protocol_name, stored->protocol);
    WIRE_EACH (member, stored, members)
        restore_member(roster, member);

    struct member *leader = map_get(&roster->members_by_id, stored->leader);
    if (leader)
        roster->leader = leader;
}
