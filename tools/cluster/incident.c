#include "tools/cluster/incident.h"

#include <inttypes.h>

#include "tools/cli/output.h"
#include "wire/base/buf.h"

struct outage {
    char *key;
    int64_t since_ms;
};

static char *key_of(const struct seen_topic *topic, size_t index)
{
    return xprintf("%s-%zu", topic->name, index);
}

static void begin_outage(struct incident *incident, const struct seen_topic *topic, size_t index,
                         int64_t time_ms)
{
    struct outage outage = {key_of(topic, index), time_ms};
    if (map_get(&incident->leaderless, slice_from(outage.key)))
        free(outage.key);
    else
        map_add(&incident->leaderless, slice_from(outage.key), xmemdup(&outage, sizeof outage));
}

/* Returns when it began, or 0 if there was none. */
static int64_t drop_outage(struct incident *incident, const struct seen_topic *topic, size_t index)
{
    char *key = key_of(topic, index);
    struct outage *outage = map_remove(&incident->leaderless, slice_from(key));
    free(key);
    if (!outage)
        return 0;
    int64_t since_ms = outage->since_ms;
    free(outage->key);
    free(outage);
    return since_ms;
}

static void track_leader(struct incident *incident, const struct picture *picture,
                         const struct seen_topic *topic, size_t index, int64_t time_ms)
{
    if (!picture_broker(picture, topic->partitions.items[index].leader)) {
        begin_outage(incident, topic, index, time_ms);
        return;
    }
    int64_t since_ms = drop_outage(incident, topic, index);
    if (since_ms) {
        incident->outages++;
        incident->longest_outage_ms = max_i64(incident->longest_outage_ms, time_ms - since_ms);
    }
}

static void take_broker(struct incident *incident, const struct picture *picture,
                        const struct change *change)
{
    struct ids *list = change->kind == BROKER_GONE ? &incident->gone : &incident->joined;
    if (!ids_contain(*list, change->broker_id))
        *list = ids_with(&incident->arena, *list, change->broker_id);
    /* A returning broker leads nothing until the controller says so. */
    if (change->kind == BROKER_JOINED)
        return;
    MAP_EACH (topic, &picture->topics, struct seen_topic) {
        for (size_t i = 0; i < topic->partitions.count; i++) {
            if (topic->partitions.items[i].leader == change->broker_id)
                begin_outage(incident, topic, i, change->time_ms);
        }
    }
}

/* Returns whether it is part of an incident, which a new partition's first leader is not. */
static bool take_state(struct incident *incident, const struct picture *picture,
                       const struct change *change)
{
    const struct seen_partition *now = &change->topic->partitions.items[change->index];
    if (change->before.leader_epoch == UNKNOWN)
        return false;
    bool new_leader = now->leader != change->before.leader;
    bool new_isr = !ids_same_members(now->isr, change->before.isr);
    incident->leader_changes += new_leader;
    incident->isr_changes += new_isr;
    track_leader(incident, picture, change->topic, change->index, change->time_ms);
    return new_leader || new_isr;
}

void incident_take(struct incident *incident, const struct picture *picture,
                   const struct change *change)
{
    switch (change->kind) {
    case BROKER_GONE:
    case BROKER_JOINED:
        take_broker(incident, picture, change);
        break;
    case CONTROLLER_GONE:
        incident->controller_gone_ms = change->time_ms;
        break;
    case CONTROLLER_ELECTED:
        incident->elected = true;
        if (incident->controller_gone_ms)
            incident->no_controller_ms += change->time_ms - incident->controller_gone_ms;
        incident->controller_gone_ms = 0;
        break;
    case STATE_CHANGED:
        if (!take_state(incident, picture, change))
            return;
        break;
    case TOPIC_DELETED:
        for (size_t i = 0; i < change->topic->partitions.count; i++)
            drop_outage(incident, change->topic, i);
        return;
    default:
        return;
    }
    incident->open = true;
}

static void tell_brokers(struct buf *text, struct ids brokers, const char *what)
{
    struct arena arena = {0};
    if (brokers.count > 0)
        buf_printf(text, "B%s %s. ", brokers_text(&arena, brokers) + 1, what);
    arena_free(&arena);
}

static void tell_events(struct buf *text, const struct incident *incident,
                        const struct picture *picture)
{
    tell_brokers(text, incident->gone, "went away");
    tell_brokers(text, incident->joined, "joined");
    if (picture->controller_id == UNKNOWN)
        buf_printf(text, "There is no controller. ");
    else if (incident->elected)
        buf_printf(text, "Broker %d became the controller after %" PRId64 " ms. ",
                   picture->controller_id, incident->no_controller_ms);
    if (incident->outages > 0)
        buf_printf(text, "%zu partition%s had no leader, for %s%" PRId64 " ms. ", incident->outages,
                   plural(incident->outages), incident->outages > 1 ? "at most " : "",
                   incident->longest_outage_ms);
    else if (incident->leader_changes > 0 && incident->leaderless.count == 0)
        buf_printf(text, "%zu partition%s changed leader. ", incident->leader_changes,
                   plural(incident->leader_changes));
}

json_t *incident_close(struct incident *incident, const struct picture *picture)
{
    size_t counts[HEALTH_KINDS] = {0};
    MAP_EACH (topic, &picture->topics, struct seen_topic)
        topic_count_health(picture, topic, counts);
    size_t under_replicated = counts[UNDER_REPLICATED] + counts[BELOW_MINIMUM];

    struct buf text = {0};
    tell_events(&text, incident, picture);
    if (counts[OFFLINE] + under_replicated == 0)
        buf_printf(&text, "Every replica is in sync.");
    else
        buf_printf(&text, "Now %zu offline, %zu under-replicated.", counts[OFFLINE],
                   under_replicated);
    json_t *summary = json_pack(
        "{s:s, s:o, s:o, s:i, s:i, s:i, s:I, s:i, s:i}", "text", buf_text(&text), "brokers_gone",
        zk_json_ids(incident->gone), "brokers_joined", zk_json_ids(incident->joined),
        "leader_changes", (int)incident->leader_changes, "isr_changes", (int)incident->isr_changes,
        "partitions_without_leader", (int)incident->outages, "longest_without_leader_ms",
        (json_int_t)incident->longest_outage_ms, "offline", (int)counts[OFFLINE],
        "under_replicated", (int)under_replicated);
    buf_free(&text);
    arena_free(&incident->arena);
    *incident = (struct incident){.controller_gone_ms = incident->controller_gone_ms,
                                  .leaderless = incident->leaderless};
    return summary;
}

void incident_free(struct incident *incident)
{
    MAP_EACH (outage, &incident->leaderless, struct outage) {
        free(outage->key);
        free(outage);
    }
    map_free(&incident->leaderless);
    arena_free(&incident->arena);
}
