#include "cluster/watchdog.h"

#include "cluster/lifeline.h"
#include "net/net.h"
#include "os/note.h"
#include "zk/broker_node.h"
#include "zk/cluster_nodes.h"
#include "zk/paths.h"

enum {
    SELF_CHECK_MS = 2000,
    FIRST_FORBEARANCE_MS = 60 * 1000,
};

struct watchdog {
    struct os *os;
    struct net *net;
    struct zk_client *zk;
    struct zk_scope *scope;
    int32_t own_id;
    const char *listener;
    struct list wards;
    struct list grudges;
};

/* The last session of one broker that we suspected. If that registers again we were wrong, and we
 * leave it alone for a time that doubles with each mistake. */
struct grudge {
    struct list link;
    int32_t broker_id;
    int64_t session_id;
    int64_t forbearance_ms;
    int64_t forbear_until_ms;
};

/* One registration. */
struct ward {
    struct watchdog *watchdog;
    struct list link;
    struct zk_scope *scope;
    struct arena texts;
    const char *path; /* Under ZK_REGISTRATIONS. */
    const char *address;
    int32_t broker_id;
    int64_t session_id;
    bool listed;
    struct lifeline *lifeline;
    bool has_answered;
    struct timer self_check;

    bool suspected;
    bool removing;
    bool outlived; /* Its id has passed to another session, as after a deletion by hand. */
    bool epoch_exists;
    int32_t epoch_version;
};

static void begin_removal(struct ward *ward);

static void removal_answered(void *arg, const struct zk_result *result)
{
    struct ward *ward = arg;
    if (zk_cut_short(result))
        return;
    ward->removing = false;
    bool controller_changed =
        result->error == ZK_BAD_VERSION || (result->error == ZK_NO_NODE && result->failed_op > 1);
    if (controller_changed || result->error == ZK_CONNECTION_LOST) {
        begin_removal(ward);
        return;
    }
    if (result->error && result->error != ZK_NO_NODE)
        note_warn(ward->watchdog->os, "cannot remove the registration of broker %d: %s",
                  ward->broker_id, zk_error_text(result->error));
    ward->suspected = false;
}

/* The path that is unique to this registration keeps a late multi from hitting a successor, and the
 * epoch's version does the same for /controller. */
static void controller_read(void *arg, const struct zk_result *result)
{
    struct ward *ward = arg;
    if (zk_cut_short(result))
        return;
    if (!ward->suspected || ward->outlived) {
        ward->removing = false;
        return;
    }
    const struct zk_op ops[] = {
        {ZK_DELETE, ward->path, .version = ZK_ANY_VERSION},
        {ZK_DELETE, zk_broker_path(&ward->texts, ward->broker_id), .version = ZK_ANY_VERSION},
        {ZK_CHECK, ZK_CONTROLLER_EPOCH, .version = ward->epoch_version},
        {ZK_DELETE, ZK_CONTROLLER, .version = ZK_ANY_VERSION},
    };
    bool was_controller = !result->error && result->stat.ephemeral_owner == ward->session_id;
    size_t count = !ward->epoch_exists ? 2 : was_controller ? 4 : 3;
    zk_multi(ward->scope, ops, count, removal_answered, ward);
}

static void epoch_read(void *arg, const struct zk_result *result)
{
    struct ward *ward = arg;
    ward->epoch_exists = !result->error;
    ward->epoch_version = result->stat.version;
}

/* A successor of ours deletes the ward's path as it registers, but a JVM broker does not. */
static void holder_read(void *arg, const struct zk_result *result)
{
    struct ward *ward = arg;
    ward->outlived = !result->error && result->stat.ephemeral_owner != ward->session_id;
}

static void begin_removal(struct ward *ward)
{
    if (!ward->suspected || ward->removing)
        return;
    ward->removing = true;
    zk_read(ward->scope, ZK_EXISTS, zk_broker_path(&ward->texts, ward->broker_id), false,
            holder_read, ward);
    zk_read(ward->scope, ZK_EXISTS, ZK_CONTROLLER_EPOCH, false, epoch_read, ward);
    zk_read(ward->scope, ZK_EXISTS, ZK_CONTROLLER, false, controller_read, ward);
}

static struct grudge *grudge_against(struct watchdog *watchdog, int32_t broker_id)
{
    LIST_EACH (grudge, &watchdog->grudges, struct grudge, link) {
        if (grudge->broker_id == broker_id)
            return grudge;
    }
    struct grudge *grudge = NEW(struct grudge);
    grudge->broker_id = broker_id;
    list_append(&watchdog->grudges, &grudge->link);
    return grudge;
}

static bool may_suspect(struct ward *ward)
{
    struct grudge *grudge = grudge_against(ward->watchdog, ward->broker_id);
    int64_t now_ms = ward->watchdog->os->now_ms;
    bool was_wrong = grudge->session_id == ward->session_id;
    if (was_wrong && now_ms < grudge->forbear_until_ms)
        return false;
    grudge->session_id = ward->session_id;
    grudge->forbearance_ms = was_wrong ? grudge->forbearance_ms * 2 : FIRST_FORBEARANCE_MS;
    grudge->forbear_until_ms = now_ms + grudge->forbearance_ms;
    return true;
}

static void ward_dead(void *arg, int err)
{
    struct ward *ward = arg;
    bool suspected = may_suspect(ward);
    /* A clean stop looks the same. */
    NOTE_AT(ward->watchdog->os, suspected ? NOTE_INFO : NOTE_WARN,
            "broker %d at %s closed its connection and takes no new one (%s); %s", ward->broker_id,
            ward->address, os_error_text(err),
            suspected ? "removing its registration"
                      : "it was alive the last time, so its ZooKeeper session decides");
    if (suspected) {
        ward->suspected = true;
        begin_removal(ward);
    }
}

static void ward_alive(void *arg)
{
    struct ward *ward = arg;
    ward->suspected = false;
    if (ward->broker_id != ward->watchdog->own_id) {
        if (!ward->has_answered)
            note_info(ward->watchdog->os, "watching broker %d at %s", ward->broker_id,
                      ward->address);
        ward->has_answered = true;
        return;
    }
    if (!timer_running(&ward->self_check))
        note_info(ward->watchdog->os, "this broker now reaches itself at %s", ward->address);
    timer_stop(&ward->self_check);
    lifeline_free(ward->lifeline);
    ward->lifeline = NULL;
}

static void self_unreachable(void *arg)
{
    struct ward *ward = arg;
    note_warn(ward->watchdog->os,
              "this broker cannot reach itself at %s (%s), so the controller and followers "
              "probably cannot either; check advertised.listeners",
              ward->address, os_error_text(lifeline_error(ward->lifeline)));
}

static void ward_read(void *arg, const struct zk_result *result)
{
    struct ward *ward = arg;
    struct watchdog *watchdog = ward->watchdog;
    if (result->error)
        return;
    struct zk_broker_node node;
    struct problem problem;
    const struct zk_endpoint *endpoint = NULL;
    if (zk_broker_node_decode(&ward->texts, result->data, &node, &problem) &&
        !(endpoint = zk_broker_node_endpoint(&node, watchdog->listener)))
        problem_set(&problem, "it has no listener named %s", watchdog->listener);
    if (!endpoint) {
        note_warn(watchdog->os, "cannot watch the broker of %s: %s", ward->path, problem.text);
        return;
    }
    ward->session_id = result->stat.ephemeral_owner;
    ward->address = zk_endpoint_format(&ward->texts, endpoint);
    ward->lifeline = lifeline_new(watchdog->net, endpoint->host, endpoint->port,
                                  (struct lifeline_observer){ward_alive, ward_dead, ward});
    if (ward->broker_id == watchdog->own_id)
        timer_start(&ward->self_check, SELF_CHECK_MS);
}

/* Lifelines outlast our own session, and so does a suspicion. */
static void ward_event(void *arg, enum zk_event event)
{
    struct ward *ward = arg;
    if (event != ZK_NEW_SESSION)
        return;
    if (!ward->address)
        zk_read(ward->scope, ZK_GET, ward->path, false, ward_read, ward);
    ward->removing = false;
    begin_removal(ward);
}

static struct ward *ward_named(struct watchdog *watchdog, const char *name, int32_t broker_id)
{
    LIST_EACH (ward, &watchdog->wards, struct ward, link) {
        if (strcmp(ward->path + sizeof ZK_REGISTRATIONS, name) == 0)
            return ward;
    }
    struct ward *ward = NEW(struct ward);
    ward->watchdog = watchdog;
    ward->broker_id = broker_id;
    ward->path = arena_printf(&ward->texts, ZK_REGISTRATIONS "/%s", name).data;
    ward->scope = zk_scope_open(watchdog->zk, (struct zk_observer){ward_event, .arg = ward});
    timer_init(&ward->self_check, watchdog->os, self_unreachable, ward);
    list_append(&watchdog->wards, &ward->link);
    zk_read(ward->scope, ZK_GET, ward->path, false, ward_read, ward);
    return ward;
}

static void ward_free(struct ward *ward)
{
    list_remove(&ward->link);
    zk_scope_close(ward->scope);
    lifeline_free(ward->lifeline);
    timer_stop(&ward->self_check);
    arena_free(&ward->texts);
    free(ward);
}

static void names_read(void *arg, const struct zk_result *result)
{
    struct watchdog *watchdog = arg;
    if (result->error)
        return;
    for (size_t i = 0; i < result->child_count; i++) {
        int32_t broker_id;
        if (zk_registration_broker(result->children[i], &broker_id))
            ward_named(watchdog, result->children[i], broker_id)->listed = true;
    }
    LIST_EACH (ward, &watchdog->wards, struct ward, link) {
        if (ward->listed)
            ward->listed = false;
        else
            ward_free(ward);
    }
}

static void read_names(struct watchdog *watchdog)
{
    /* The first leaves a watch while the node is missing. */
    zk_read(watchdog->scope, ZK_EXISTS, ZK_REGISTRATIONS, true, NULL, NULL);
    zk_read(watchdog->scope, ZK_CHILDREN, ZK_REGISTRATIONS, true, names_read, watchdog);
}

static void on_event(void *arg, enum zk_event event)
{
    if (event == ZK_NEW_SESSION)
        read_names(arg);
}

static void on_change(void *arg, UNUSED enum zk_change change, UNUSED const char *path)
{
    read_names(arg);
}

struct watchdog *watchdog_new(struct net *net, struct zk_client *zk, int32_t own_id,
                              const char *listener)
{
    struct watchdog *watchdog = NEW(struct watchdog);
    *watchdog = (struct watchdog){
        .os = net->os, .net = net, .zk = zk, .own_id = own_id, .listener = listener};
    list_init(&watchdog->wards);
    list_init(&watchdog->grudges);
    watchdog->scope = zk_scope_open(zk, (struct zk_observer){on_event, on_change, watchdog});
    if (zk_session_id(watchdog->scope))
        read_names(watchdog);
    return watchdog;
}

void watchdog_free(struct watchdog *watchdog)
{
    if (!watchdog)
        return;
    zk_scope_close(watchdog->scope);
    LIST_EACH (ward, &watchdog->wards, struct ward, link)
        ward_free(ward);
    LIST_EACH (grudge, &watchdog->grudges, struct grudge, link)
        free(grudge);
    free(watchdog);
}
