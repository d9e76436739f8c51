#include "tools/cluster/mirror.h"

#include "wire/base/buf.h"
#include "zk/broker_node.h"
#include "zk/cluster_nodes.h"
#include "zk/controller_nodes.h"
#include "zk/paths.h"

enum node_kind {
    NODE_OTHER,
    NODE_CLUSTER_ID,
    NODE_CONTROLLER,
    NODE_CONTROLLER_EPOCH,
    NODE_BROKERS,
    NODE_BROKER,
    NODE_TOPICS,
    NODE_TOPIC,
    NODE_STATE,
};

struct node {
    enum node_kind kind;
    int32_t number; /* Of a broker or a partition. */
    struct slice topic;
};

/* One read, with the time at which its cause became known. */
struct look {
    struct mirror *mirror;
    int64_t time_ms;
};

static struct node node_below_topics(struct slice rest)
{
    struct node node = {.kind = NODE_TOPIC};
    struct slice part;
    slice_split(&rest, '/', &node.topic);
    slice_split(&rest, '/', &part); /* "partitions" */
    if (slice_split(&rest, '/', &part))
        node.kind = slice_to_i32(part, &node.number) ? NODE_STATE : NODE_OTHER;
    return node;
}

static struct node node_at(const char *path)
{
    static const char *const fixed[] = {
        [NODE_CLUSTER_ID] = ZK_CLUSTER_ID,
        [NODE_CONTROLLER] = ZK_CONTROLLER,
        [NODE_CONTROLLER_EPOCH] = ZK_CONTROLLER_EPOCH,
        [NODE_BROKERS] = ZK_BROKER_IDS,
        [NODE_TOPICS] = ZK_TOPICS,
    };
    for (size_t kind = 0; kind < COUNT_OF(fixed); kind++) {
        if (fixed[kind] && strcmp(path, fixed[kind]) == 0)
            return (struct node){.kind = (enum node_kind)kind};
    }
    struct slice whole = slice_from(path);
    if (slice_starts_with(whole, SLICE(ZK_TOPICS "/")))
        return node_below_topics(slice_skip(whole, strlen(ZK_TOPICS "/")));
    struct node node = {0};
    if (slice_starts_with(whole, SLICE(ZK_BROKER_IDS "/")) &&
        slice_to_i32(slice_skip(whole, strlen(ZK_BROKER_IDS "/")), &node.number))
        node.kind = NODE_BROKER;
    return node;
}

static void report(const struct look *look, struct change change)
{
    const struct mirror *mirror = look->mirror;
    change.time_ms = look->time_ms;
    if ((mirror->options.follow && mirror->loaded) || change.kind == ZNODE_UNREADABLE)
        mirror->options.on_change(mirror->options.arg, &change);
}

static void report_unreadable(const struct look *look, const char *path, const char *why)
{
    report(look, (struct change){ZNODE_UNREADABLE, path, .why = why});
}

static zk_cb node_read, presence_read, twins_listed;

static void start_read(const struct look *cause, enum zk_read_kind kind, const char *path,
                       bool watch, zk_cb *done)
{
    struct mirror *mirror = cause->mirror;
    mirror->pending++;
    zk_read(mirror->scope, kind, path, watch && mirror->options.follow, done,
            xmemdup(cause, sizeof *cause));
}

static void look_at(const struct look *cause, const char *path)
{
    enum node_kind kind = node_at(path).kind;
    bool is_list = kind == NODE_BROKERS || kind == NODE_TOPICS;
    start_read(cause, is_list ? ZK_CHILDREN : ZK_GET, path, true, node_read);
    /* The two are written together, and the election is reported once both are known. */
    if (kind == NODE_CONTROLLER)
        start_read(cause, ZK_GET, ZK_CONTROLLER_EPOCH, false, node_read);
}

static void forget_broker(const struct look *look, int32_t id, const char *path)
{
    if (!picture_broker(&look->mirror->picture, id))
        return;
    picture_remove_broker(&look->mirror->picture, id);
    report(look, (struct change){BROKER_GONE, path, .broker_id = id});
}

static void forget_controller(const struct look *look)
{
    struct mirror *mirror = look->mirror;
    int32_t id = mirror->picture.controller_id;
    mirror->picture.controller_id = mirror->controller_read.id = UNKNOWN;
    if (id != UNKNOWN)
        report(look, (struct change){CONTROLLER_GONE, ZK_CONTROLLER, .broker_id = id});
}

static void forget(const struct look *look, const char *path)
{
    struct picture *picture = &look->mirror->picture;
    struct node node = node_at(path);
    struct seen_topic *topic = picture_topic(picture, node.topic);
    if (node.kind == NODE_BROKER) {
        forget_broker(look, node.number, path);
    } else if (node.kind == NODE_CONTROLLER) {
        forget_controller(look);
    } else if (node.kind == NODE_TOPIC && topic) {
        report(look, (struct change){TOPIC_DELETED, path, .topic = topic});
        picture_remove_topic(picture, topic);
    }
}

static const char *host_and_port(const struct zk_endpoint *endpoint, struct arena *arena)
{
    return strstr(zk_endpoint_format(arena, endpoint), "://") + strlen("://");
}

static char *address_of(const struct zk_broker_node *node, struct arena *arena)
{
    if (node->endpoint_count == 1)
        return xstrdup(host_and_port(node->endpoints, arena));
    struct buf all = {0};
    for (size_t i = 0; i < node->endpoint_count; i++)
        buf_printf(&all, "%s%s", i ? "," : "", zk_endpoint_format(arena, &node->endpoints[i]));
    buf_text(&all);
    return all.data;
}

static char *bootstrap_of(const struct zk_broker_node *node, const char *security_protocol,
                          struct arena *arena)
{
    struct buf all = {0};
    for (size_t i = 0; security_protocol && i < node->endpoint_count; i++) {
        const struct zk_endpoint *at = &node->endpoints[i];
        if (strcmp(at->security_protocol, security_protocol) == 0)
            buf_printf(&all, "%s%s", all.len ? "," : "", host_and_port(at, arena));
    }
    if (all.len > 0)
        buf_text(&all);
    return all.data;
}

static bool take_broker(const struct look *look, int32_t id, const struct zk_result *result,
                        struct arena *arena, struct problem *problem)
{
    struct picture *picture = &look->mirror->picture;
    const struct seen_broker *known = picture_broker(picture, id);
    struct zk_broker_node node;
    if (known && known->epoch == result->stat.czxid)
        return true;
    forget_broker(look, id, result->path);
    if (!zk_broker_node_decode(arena, result->data, &node, problem))
        return false;
    char *bootstrap = bootstrap_of(&node, look->mirror->options.security_protocol, arena);
    picture_add_broker(
        picture, (struct seen_broker){id, result->stat.czxid, slice_dup(slice_from(node.rack)),
                                      .address = address_of(&node, arena), .bootstrap = bootstrap});
    start_read(look, ZK_CHILDREN, ZK_REGISTRATIONS, false, twins_listed);
    report(look, (struct change){BROKER_JOINED, result->path, result->stat.czxid, .broker_id = id});
    return true;
}

static bool take_controller_epoch(const struct look *look, const struct zk_result *result,
                                  struct problem *problem)
{
    struct mirror *mirror = look->mirror;
    struct controller_reading read = mirror->controller_read;
    if (!slice_to_i32(slice_trim(result->data), &mirror->picture.controller_epoch))
        return problem_set(problem, "it is not a number");
    if (read.id == UNKNOWN || read.zxid == mirror->controller.zxid)
        return true;
    forget_controller(look);
    mirror->controller = read;
    mirror->picture.controller_id = read.id;
    report(look,
           (struct change){CONTROLLER_ELECTED, ZK_CONTROLLER, read.zxid, .broker_id = read.id});
    return true;
}

static void look_at_states(const struct look *look, const struct seen_topic *topic, size_t from)
{
    struct arena arena = {0};
    for (size_t i = from; i < topic->partitions.count; i++)
        look_at(look, zk_state_path(&arena, slice_from(topic->name), (int32_t)i));
    arena_free(&arena);
}

static bool take_topic(const struct look *look, struct slice name, const struct zk_result *result,
                       struct arena *arena, struct problem *problem)
{
    struct picture *picture = &look->mirror->picture;
    struct zk_topic_node node;
    if (!zk_topic_node_decode(arena, result->data, &node, problem))
        return false;
    struct seen_topic *topic = picture_topic(picture, name);
    if (!topic)
        topic = picture_add_topic(picture, name);

    size_t known = topic->partitions.count;
    struct seen_partition *before = ARENA_NEW(arena, struct seen_partition, known);
    for (size_t i = 0; i < known; i++)
        before[i] = topic->partitions.items[i];
    struct arena earlier_lists = topic->arena;
    topic->arena = (struct arena){0};
    topic_assign(topic, node.partitions, node.partition_count);

    struct change change = {REPLICAS_CHANGED, result->path, result->stat.mzxid, .topic = topic};
    for (change.index = 0; change.index < known; change.index++) {
        change.before = before[change.index];
        if (!ids_equal(change.before.assignment.replicas,
                       topic->partitions.items[change.index].assignment.replicas))
            report(look, change);
    }
    arena_free(&earlier_lists);
    change.kind = known ? TOPIC_GROWN : TOPIC_CREATED;
    if (topic->partitions.count > known)
        report(look, change);
    look_at_states(look, topic, known);
    return true;
}

/* NULL if the node is not the state of a known partition. */
static struct seen_partition *partition_of(const struct mirror *mirror, struct node node)
{
    const struct seen_topic *topic = picture_topic(&mirror->picture, node.topic);
    bool known = node.kind == NODE_STATE && topic && (size_t)node.number < topic->partitions.count;
    return known ? &topic->partitions.items[node.number] : NULL;
}

static bool take_state(const struct look *look, struct node node, const struct zk_result *result,
                       struct arena *arena, struct problem *problem)
{
    struct seen_partition *partition = partition_of(look->mirror, node);
    struct zk_state_node state;
    if (!zk_state_node_decode(arena, result->data, &state, problem))
        return false;
    if (!partition)
        return true;
    struct seen_partition before = *partition;
    partition->isr = (struct ids){0};
    partition_set_isr(partition, state.isr);
    partition->leader = state.leader;
    partition->leader_epoch = state.leader_epoch;
    report(look, (struct change){STATE_CHANGED, result->path, result->stat.mzxid,
                                 .topic = picture_topic(&look->mirror->picture, node.topic),
                                 .index = (size_t)node.number, .before = before});
    partition_set_isr(&before, (struct ids){0});
    return true;
}

/* Those that are known already have watches of their own. */
static void look_at_new_children(const struct look *look, const struct zk_result *result,
                                 struct arena *arena)
{
    const struct picture *picture = &look->mirror->picture;
    for (size_t i = 0; i < result->child_count; i++) {
        const char *path = arena_printf(arena, "%s/%s", result->path, result->children[i]).data;
        struct node child = node_at(path);
        if (child.kind == NODE_BROKER ? !picture_broker(picture, child.number)
                                      : !picture_topic(picture, child.topic))
            look_at(look, path);
    }
}

static bool take(const struct look *look, const struct zk_result *result, struct arena *arena,
                 struct problem *problem)
{
    struct mirror *mirror = look->mirror;
    struct node node = node_at(result->path);
    switch (node.kind) {
    case NODE_CLUSTER_ID:
        free(mirror->picture.cluster_id);
        mirror->picture.cluster_id =
            slice_dup(slice_from(zk_cluster_id_decode(arena, result->data, problem)));
        return mirror->picture.cluster_id != NULL;
    case NODE_CONTROLLER:
        mirror->controller_read = (struct controller_reading){UNKNOWN, result->stat.czxid};
        return zk_controller_decode(result->data, &mirror->controller_read.id, problem);
    case NODE_CONTROLLER_EPOCH:
        return take_controller_epoch(look, result, problem);
    case NODE_BROKER:
        return take_broker(look, node.number, result, arena, problem);
    case NODE_TOPIC:
        return take_topic(look, node.topic, result, arena, problem);
    case NODE_STATE:
        return take_state(look, node, result, arena, problem);
    default:
        look_at_new_children(look, result, arena);
        return true;
    }
}

/* Brokers and topics are found through their parents; other nodes are awaited themselves. */
static void await_creation(const struct look *look, const char *path)
{
    struct node node = node_at(path);
    bool has_parent_watch = node.kind == NODE_BROKER || node.kind == NODE_TOPIC;
    if (look->mirror->options.follow && !has_parent_watch && node.kind != NODE_CONTROLLER_EPOCH)
        start_read(look, ZK_EXISTS, path, true, presence_read);
}

static void finish(struct look *look, const struct zk_result *result)
{
    struct mirror *mirror = look->mirror;
    mirror->answers++;
    if (--mirror->pending == 0 && !zk_cut_short(result))
        mirror->loaded = true;
    free(look);
}

static struct seen_broker *broker_of_twin(const struct look *look, const char *name)
{
    int32_t id;
    return zk_registration_broker(name, &id) ? picture_broker(&look->mirror->picture, id) : NULL;
}

static void twin_read(void *arg, const struct zk_result *result)
{
    struct arena arena = {0};
    struct zk_broker_node node;
    struct problem problem;
    struct seen_broker *broker =
        result->error ? NULL : broker_of_twin(arg, strrchr(result->path, '/') + 1);
    if (broker && broker->epoch == result->stat.czxid) {
        broker->kind = KIND_ODRADEK;
        if (zk_broker_node_decode(&arena, result->data, &node, &problem))
            broker->protocol = protocol_find(slice_from(node.protocol));
    } else if (broker && broker->kind == KIND_UNKNOWN) {
        broker->kind = KIND_KAFKA;
    }
    arena_free(&arena);
    finish(arg, result);
}

/* Each of our brokers makes a twin of its registration, in the same transaction. */
static void twins_listed(void *arg, const struct zk_result *result)
{
    struct look *look = arg;
    struct arena arena = {0};
    VEC_EACH (broker, &look->mirror->picture.brokers) {
        if (broker->kind != KIND_UNKNOWN || (result->error && result->error != ZK_NO_NODE))
            continue;
        bool has_twin = false;
        for (size_t i = 0; i < result->child_count; i++) {
            if (broker_of_twin(look, result->children[i]) != broker)
                continue;
            has_twin = true;
            start_read(look, ZK_GET,
                       arena_printf(&arena, ZK_REGISTRATIONS "/%s", result->children[i]).data,
                       false, twin_read);
        }
        if (!has_twin)
            broker->kind = KIND_KAFKA;
    }
    arena_free(&arena);
    finish(look, result);
}

static void presence_read(void *arg, const struct zk_result *result)
{
    if (!result->error)
        look_at(arg, result->path);
    finish(arg, result);
}

static void node_read(void *arg, const struct zk_result *result)
{
    struct look *look = arg;
    struct arena arena = {0};
    struct problem problem;
    /* A read can find a later change than the one that caused it. ZooKeeper's clock says when, as
     * far as ours allows. */
    look->time_ms =
        max_i64(look->time_ms, min_i64(result->stat.mtime_ms, look->mirror->os->wall_ms));
    if (result->error == ZK_NO_NODE) {
        forget(look, result->path);
        await_creation(look, result->path);
    } else if (result->error && !zk_cut_short(result)) {
        report_unreadable(look, result->path, zk_error_text(result->error));
    } else if (!result->error && !take(look, result, &arena, &problem)) {
        report_unreadable(look, result->path, problem.text);
    }
    arena_free(&arena);
    finish(look, result);
}

static void look_at_all(const struct look *look)
{
    struct mirror *mirror = look->mirror;
    struct arena arena = {0};
    look_at(look, ZK_CLUSTER_ID);
    VEC_EACH (broker, &mirror->picture.brokers)
        look_at(look, zk_broker_path(&arena, broker->id));
    look_at(look, ZK_BROKER_IDS);
    look_at(look, ZK_CONTROLLER);
    MAP_EACH (topic, &mirror->picture.topics, struct seen_topic) {
        look_at(look, zk_topic_path(&arena, slice_from(topic->name)));
        look_at_states(look, topic, 0);
    }
    const char *only = mirror->options.only_topic;
    look_at(look, only ? zk_topic_path(&arena, slice_from(only)) : ZK_TOPICS);
    arena_free(&arena);
}

static void on_change(void *arg, enum zk_change change, const char *path)
{
    struct mirror *mirror = arg;
    struct look look = {mirror, mirror->os->wall_ms};
    if (change == ZK_DELETED)
        forget(&look, path);
    /* A deleted state belongs to a topic on its way out, and a watch for it would never end. */
    if (change != ZK_DELETED || node_at(path).kind != NODE_STATE)
        look_at(&look, path);
}

static void on_event(void *arg, enum zk_event event)
{
    struct mirror *mirror = arg;
    struct look look = {mirror, mirror->os->wall_ms};
    bool cut_off = event != ZK_NEW_SESSION && event != ZK_RECONNECTED;
    if (cut_off != mirror->cut_off)
        report(&look, (struct change){.kind = cut_off ? CONNECTION_LOST : CONNECTION_BACK});
    mirror->cut_off = cut_off;
    if (event == ZK_NEW_SESSION)
        look_at_all(&look);
}

void mirror_start(struct mirror *mirror, struct os *os, struct zk_client *zk,
                  struct mirror_options options)
{
    *mirror = (struct mirror){.picture = PICTURE_EMPTY, .os = os, .options = options};
    mirror->controller_read.id = UNKNOWN;
    mirror->scope = zk_scope_open(zk, (struct zk_observer){on_event, on_change, mirror});
    look_at_all(&(struct look){mirror, os->wall_ms});
}

void mirror_stop(struct mirror *mirror)
{
    zk_scope_close(mirror->scope);
    mirror->scope = NULL;
}
