#include "tools/cluster/status.h"

#include "tools/cli/output.h"
#include "tools/cluster/protections.h"

struct status status_of(const struct picture *picture, size_t wanted_brokers, struct arena *arena)
{
    struct status status = {picture, picture_missing_brokers(picture, arena),
                            .wanted_brokers = wanted_brokers, .minimums_known = true};
    MAP_EACH (topic, &picture->topics, struct seen_topic) {
        size_t before = status.counts[UNDER_REPLICATED];
        topic_count_health(picture, topic, status.counts);
        status.partitions += topic->partitions.count;
        if (status.counts[UNDER_REPLICATED] > before && topic->min_insync_replicas == UNKNOWN)
            status.minimums_known = false;
    }
    return status;
}

const char *status_problem(const struct status *status)
{
    const struct picture *picture = status->picture;
    if (picture->brokers.count == 0)
        return "No broker is up.";
    if (!picture_broker(picture, picture->controller_id))
        return "There is no controller.";
    if (status->counts[OFFLINE] > 0)
        return "Some partitions can be neither read nor written.";
    if (status->counts[BELOW_MINIMUM] > 0)
        return "Some partitions refuse acks=all.";
    if (status->counts[UNDER_REPLICATED] > 0)
        return "Some replicas are out of sync.";
    return picture->brokers.count < status->wanted_brokers ? "Too few brokers are up." : NULL;
}

static json_t *broker_json(const struct picture *picture, int32_t id)
{
    const struct seen_broker *broker = picture_broker(picture, id);
    json_int_t leads = 0, replicas = 0;
    MAP_EACH (topic, &picture->topics, struct seen_topic) {
        VEC_EACH (partition, &topic->partitions) {
            leads += broker && partition->leader == id;
            replicas += ids_contain(partition->assignment.replicas, id);
        }
    }
    const char *state = id == picture->controller_id ? "controller" : "up";
    static const char *const kinds[] = {[KIND_KAFKA] = "kafka", [KIND_ODRADEK] = "odradek"};
    return json_pack("{s:i, s:s, s:o, s:o, s:I, s:I, s:o}", "broker", id, "state",
                     broker ? state : "down", "address", json_text(broker ? broker->address : NULL),
                     "rack", json_text(broker ? broker->rack : NULL), "leads", leads, "replicas",
                     replicas, "runs", json_text(broker ? kinds[broker->kind] : NULL));
}

json_t *status_brokers(const struct status *status)
{
    json_t *rows = json_array();
    VEC_EACH (broker, &status->picture->brokers)
        json_array_append_new(rows, broker_json(status->picture, broker->id));
    IDS_EACH (id, status->missing)
        json_array_append_new(rows, broker_json(status->picture, *id));
    return rows;
}

json_t *status_ailing(const struct picture *picture, size_t most, struct arena *arena)
{
    json_t *rows = json_array();
    struct seen_topic **topics = picture_topics(picture, arena);
    for (enum health health = OFFLINE; health > HEALTHY; health--) {
        for (struct seen_topic **topic = topics; *topic; topic++) {
            for (size_t i = 0; i < (*topic)->partitions.count && json_array_size(rows) < most;
                 i++) {
                if (partition_health(picture, *topic, &(*topic)->partitions.items[i]) == health)
                    json_array_append_new(rows, partition_json(picture, *topic, i));
            }
        }
    }
    return rows;
}

size_t status_under_replicated(const struct status *status)
{
    return status->counts[UNDER_REPLICATED] + status->counts[BELOW_MINIMUM];
}

json_t *status_json(const struct status *status, size_t most_ailing, struct arena *arena)
{
    const struct picture *picture = status->picture;
    return json_pack(
        "{s:b, s:o, s:o, s:o, s:o, s:o, s:i, s:i, s:i, s:i, s:o, s:o, s:o}", "healthy",
        !status_problem(status), "problem", json_text(status_problem(status)), "cluster_id",
        json_text(picture->cluster_id), "controller", json_known(picture->controller_id),
        "controller_epoch", json_known(picture->controller_epoch), "brokers",
        status_brokers(status), "topics", (int)picture->topics.count, "partitions",
        (int)status->partitions, "offline", (int)status->counts[OFFLINE], "under_replicated",
        (int)status_under_replicated(status), "below_minimum",
        json_known(status->minimums_known ? (int64_t)status->counts[BELOW_MINIMUM] : UNKNOWN),
        "ailing", status_ailing(picture, most_ailing, arena), "protections",
        protections_json(picture, arena));
}
