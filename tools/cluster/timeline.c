#include "tools/cluster/timeline.h"

#include "tools/cluster/incident.h"

enum {
    /* Reads can overtake each other's causes, so events wait this long to be put in order. */
    SORTING_MS = 50,
    QUIET_MS = 1000,  /* Ends an incident. */
    STUCK_MS = 10000, /* Ends it even though the controller has work left. */
};

struct held_event {
    struct timeline_event event;
    int64_t zxid;
    size_t arrival;
};

struct timeline {
    struct os *os;
    const struct picture *picture;
    timeline_cb *tell;
    void *arg;
    VEC(struct held_event) held;
    int64_t highest_zxid;
    int64_t last_change_ms;
    struct incident incident;
    struct timer release_timer;
    struct timer quiet_timer;
};

static int compare_events(const void *left, const void *right)
{
    const struct held_event *a = left, *b = right;
    if (a->zxid != b->zxid)
        return a->zxid < b->zxid ? -1 : 1;
    return (a->arrival > b->arrival) - (a->arrival < b->arrival);
}

static void release(void *arg)
{
    struct timeline *timeline = arg;
    if (timeline->held.count > 1)
        qsort(timeline->held.items, timeline->held.count, sizeof *timeline->held.items,
              compare_events);
    VEC_EACH (held, &timeline->held) {
        timeline->tell(timeline->arg, &held->event);
        json_decref(held->event.json);
    }
    VEC_FREE(&timeline->held);
}

/* Returns the event's JSON, for the caller to add to. */
PRINTF_LIKE(5)
static json_t *add(struct timeline *timeline, const struct change *change, const char *kind,
                   enum tone tone, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = xvprintf(format, args);
    va_end(args);
    json_t *json =
        json_pack("{s:I, s:s, s:o, s:o}", "time_ms", (json_int_t)change->time_ms, "event", kind,
                  "text", json_text(text), "znode", json_text(change->path));
    free(text);

    bool of_partition = change->kind == STATE_CHANGED || change->kind == REPLICAS_CHANGED;
    if (change->topic)
        json_object_set_new(json, "topic", json_text(change->topic->name));
    if (of_partition)
        json_object_set_new(json, "partition", json_integer((json_int_t)change->index));

    /* A deletion has no zxid, but comes after all that has been seen. */
    timeline->highest_zxid = max_i64(timeline->highest_zxid, change->zxid);
    VEC_PUSH(&timeline->held,
             (struct held_event){{kind, tone, change->topic != NULL, json},
                                 change->zxid ? change->zxid : timeline->highest_zxid,
                                 timeline->held.count});
    if (!timer_running(&timeline->release_timer))
        timer_start(&timeline->release_timer, SORTING_MS);
    return json;
}

static void add_step(json_t *json, json_t *from, json_t *to)
{
    json_object_set_new(json, "from", from);
    json_object_set_new(json, "to", to);
}

static void add_leader(struct timeline *timeline, const struct change *change, const char *name,
                       const struct seen_partition *now)
{
    int32_t before = change->before.leader;
    json_t *json;
    if (now->leader == UNKNOWN)
        json = add(timeline, change, "leader_lost", TONE_BAD, "%s has no leader at epoch %d", name,
                   now->leader_epoch);
    else if (before == UNKNOWN)
        json = add(timeline, change, "leader_elected", TONE_GOOD, "%s is led by %d at epoch %d",
                   name, now->leader, now->leader_epoch);
    else
        json = add(timeline, change, "leader_changed", TONE_STRONG,
                   "%s leader %d to %d at epoch %d", name, before, now->leader, now->leader_epoch);
    add_step(json, json_known(before), json_known(now->leader));
    json_object_set_new(json, "epoch", json_integer(now->leader_epoch));
}

static void add_isr(struct timeline *timeline, const struct change *change, const char *name,
                    struct ids now, struct arena *arena)
{
    struct ids before = change->before.isr;
    bool grew = ids_cover(now, before), shrank = ids_cover(before, now);
    const char *verb = grew ? "grew" : shrank ? "shrank" : "changed";
    const char *kind = grew ? "isr_grew" : shrank ? "isr_shrank" : "isr_changed";
    add_step(add(timeline, change, kind, grew ? TONE_GOOD : TONE_WARNING, "%s ISR %s from %s to %s",
                 name, verb, ids_text(arena, before), ids_text(arena, now)),
             zk_json_ids(before), zk_json_ids(now));
}

static void add_partition(struct timeline *timeline, const struct change *change)
{
    struct arena arena = {0};
    const struct seen_partition *before = &change->before;
    const struct seen_partition *now = &change->topic->partitions.items[change->index];
    const char *name = arena_printf(&arena, "%s-%zu", change->topic->name, change->index).data;
    if (change->kind == REPLICAS_CHANGED) {
        struct ids from = before->assignment.replicas, to = now->assignment.replicas;
        add_step(add(timeline, change, "replicas_changed", TONE_PLAIN, "%s replicas %s to %s", name,
                     ids_text(&arena, from), ids_text(&arena, to)),
                 zk_json_ids(from), zk_json_ids(to));
    }
    if (now->leader != before->leader)
        add_leader(timeline, change, name, now);
    if (before->leader_epoch != UNKNOWN && !ids_same_members(now->isr, before->isr))
        add_isr(timeline, change, name, now->isr, &arena);
    arena_free(&arena);
}

static void add_broker(struct timeline *timeline, const struct change *change)
{
    int32_t id = change->broker_id, epoch = timeline->picture->controller_epoch;
    json_t *json;
    if (change->kind == BROKER_JOINED) {
        json = add(timeline, change, "broker_joined", TONE_GOOD, "broker %d joined", id);
    } else if (change->kind == BROKER_GONE) {
        json = add(timeline, change, "broker_gone", TONE_BAD, "broker %d is gone", id);
    } else if (change->kind == CONTROLLER_GONE) {
        json = add(timeline, change, "controller_gone", TONE_BAD, "controller %d is gone", id);
    } else {
        json = add(timeline, change, "controller_elected", TONE_GOOD,
                   "broker %d is elected controller at epoch %d", id, epoch);
        json_object_set_new(json, "epoch", json_integer(epoch));
    }
    json_object_set_new(json, "broker", json_integer(id));
}

static void add_topic(struct timeline *timeline, const struct change *change)
{
    const char *name = change->topic->name;
    size_t count = change->topic->partitions.count;
    if (change->kind == TOPIC_CREATED)
        add(timeline, change, "topic_created", TONE_PLAIN,
            "topic %s is created with %zu partition%s", name, count, plural(count));
    else if (change->kind == TOPIC_GROWN)
        add(timeline, change, "topic_grown", TONE_PLAIN, "topic %s grew to %zu partitions", name,
            count);
    else
        add(timeline, change, "topic_deleted", TONE_PLAIN, "topic %s is deleted", name);
}

static void add_change(struct timeline *timeline, const struct change *change)
{
    switch (change->kind) {
    case BROKER_JOINED:
    case BROKER_GONE:
    case CONTROLLER_ELECTED:
    case CONTROLLER_GONE:
        add_broker(timeline, change);
        break;
    case TOPIC_CREATED:
    case TOPIC_GROWN:
    case TOPIC_DELETED:
        add_topic(timeline, change);
        break;
    case REPLICAS_CHANGED:
    case STATE_CHANGED:
        add_partition(timeline, change);
        break;
    case ZNODE_UNREADABLE:
        add(timeline, change, "znode_unreadable", TONE_WARNING, "a znode cannot be read: %s",
            change->why);
        break;
    case CONNECTION_LOST:
        add(timeline, change, "zookeeper_lost", TONE_WARNING, "ZooKeeper is out of reach");
        break;
    case CONNECTION_BACK:
        add(timeline, change, "zookeeper_back", TONE_WARNING,
            "ZooKeeper is back; events may have been missed");
        break;
    }
}

static void summarise(struct timeline *timeline)
{
    release(timeline);
    json_t *json =
        json_pack("{s:I, s:s}", "time_ms", (json_int_t)timeline->os->wall_ms, "event", "summary");
    json_object_update_new(json, incident_close(&timeline->incident, timeline->picture));
    timeline->tell(timeline->arg, &(struct timeline_event){"summary", TONE_STRONG, .json = json});
    json_decref(json);
}

/* Whether a controller has yet to act on a broker's death. */
static bool is_unsettled(const struct picture *picture)
{
    if (picture->brokers.count == 0)
        return false;
    MAP_EACH (topic, &picture->topics, struct seen_topic) {
        VEC_EACH (partition, &topic->partitions) {
            if (partition->leader != UNKNOWN &&
                partition_live_isr(picture, partition) < partition->isr.count)
                return true;
        }
    }
    return !picture_broker(picture, picture->controller_id);
}

static void fell_quiet(void *arg)
{
    struct timeline *timeline = arg;
    if (timeline->os->now_ms - timeline->last_change_ms < STUCK_MS &&
        is_unsettled(timeline->picture))
        timer_start(&timeline->quiet_timer, QUIET_MS);
    else
        summarise(timeline);
}

struct timeline *timeline_new(struct os *os, const struct picture *picture, timeline_cb *tell,
                              void *arg)
{
    struct timeline *timeline = NEW(struct timeline);
    *timeline = (struct timeline){.os = os, .picture = picture, .tell = tell, .arg = arg};
    timer_init(&timeline->release_timer, os, release, timeline);
    timer_init(&timeline->quiet_timer, os, fell_quiet, timeline);
    return timeline;
}

void timeline_take(void *arg, const struct change *change)
{
    struct timeline *timeline = arg;
    timeline->last_change_ms = timeline->os->now_ms;
    add_change(timeline, change);
    incident_take(&timeline->incident, timeline->picture, change);
    if (timeline->incident.open)
        timer_start(&timeline->quiet_timer, QUIET_MS);
}

void timeline_free(struct timeline *timeline)
{
    release(timeline);
    if (timeline->incident.open)
        summarise(timeline);
    timer_stop(&timeline->release_timer);
    timer_stop(&timeline->quiet_timer);
    incident_free(&timeline->incident);
    free(timeline);
}
