#include "cluster/membership_testing.h"

#include <errno.h>

#include "config/config.h"
#include "net/net.h"
#include "os/file.h"
#include "os/socket.h"
#include "wire/base/unit_testing.h"

struct caller {
    struct socket *socket;
    size_t sent_bytes;
    struct list link;
};

static void caller_free(struct caller *caller)
{
    socket_close(caller->socket);
    list_remove(&caller->link);
    free(caller);
}

/* Answers a lifeline's one request with an empty ApiVersions response. */
static void caller_ready(void *arg, UNUSED unsigned ready)
{
    static const char answer[14] = {[3] = 10};
    struct caller *caller = arg;
    char bytes[64];
    ssize_t count = socket_receive(caller->socket, bytes, sizeof bytes);
    if (count <= 0 && count != -EAGAIN) {
        caller_free(caller);
        return;
    }
    if (caller->sent_bytes < sizeof answer)
        caller->sent_bytes +=
            (size_t)max_i64(socket_send(caller->socket, answer + caller->sent_bytes,
                                        sizeof answer - caller->sent_bytes, false),
                            0);
    socket_want(caller->socket,
                SOCKET_READABLE | (caller->sent_bytes < sizeof answer ? SOCKET_WRITABLE : 0));
}

static void listener_ready(void *arg, UNUSED unsigned ready)
{
    struct member *member = arg;
    struct socket *socket;
    if (socket_accept(member->listener, &socket) != 0)
        return;
    struct caller *caller = NEW(struct caller);
    caller->socket = socket;
    list_append(&member->connections, &caller->link);
    socket_on_ready(socket, caller_ready, caller);
    socket_want(socket, SOCKET_READABLE);
}

void member_listen(struct member *member)
{
    ck_assert_int_eq(socket_listen(process_enter(member->process), "", MEMBER_PORT,
                                   &(struct socket_options){0}, &member->listener),
                     0);
    socket_on_ready(member->listener, listener_ready, member);
    socket_want(member->listener, SOCKET_READABLE);
}

void member_close_listener(struct member *member)
{
    process_enter(member->process);
    if (member->listener)
        socket_close(member->listener);
    member->listener = NULL;
}

void member_close_connections(struct member *member)
{
    process_enter(member->process);
    LIST_EACH (caller, &member->connections, struct caller, link)
        caller_free(caller);
}

static void on_identity(void *arg, int32_t broker_id, const char *cluster_id)
{
    struct member *member = arg;
    ck_assert_int_eq(member->broker_id, -1);
    member->broker_id = member->stored_broker_id = broker_id;
    member->stored_cluster_id = arena_copy(&member->host->sim->arena, slice_from(cluster_id)).data;
    membership_register(member->membership, member->clean_start);
}

static void on_registered(void *arg, int64_t broker_epoch)
{
    struct member *member = arg;
    ck_assert(!member->registered);
    ck_assert_int_gt(broker_epoch, member->epoch);
    ck_assert_int_eq(broker_epoch, membership_epoch(member->membership));
    member->registered = true;
    member->registrations++;
    member->epoch = broker_epoch;
}

static void on_unregistered(void *arg)
{
    struct member *member = arg;
    ck_assert(member->registered);
    member->registered = false;
}

static void on_fatal(void *arg, const struct problem *problem)
{
    struct member *member = arg;
    ck_assert_str_eq(member->fatal.text, "");
    member->fatal = *problem;
}

void member_start(struct member *member)
{
    struct problem problem;
    member->config = config_load(
        &(struct config_input){.file_name = "settings", .text = slice_from(member->settings)},
        &problem);
    ck_assert_msg(member->config, "%s", problem.text);
    member->process = process_start(member->host);
    member->broker_id = -1;
    member->registered = false;
    member->registrations = 0;
    member->fatal.text[0] = '\0';
    list_init(&member->connections);
    member_listen(member);

    struct os *os = process_enter(member->process);
    (void)dir_create(os, "/data");
    member->net = NEW(struct net);
    net_init(member->net, os);
    struct membership_options options = {
        .config = member->config,
        .net = member->net,
        .stored_broker_id = member->stored_broker_id,
        .stored_cluster_id = member->stored_cluster_id,
        .stored_in = "/data/meta.properties",
        .on_identity = on_identity,
        .on_registered = on_registered,
        .on_unregistered = on_unregistered,
        .on_fatal = on_fatal,
        .arg = member,
    };
    member->membership = membership_start(os, &options);
}

void member_kill(struct member *member)
{
    process_leave_behind(member->process, member->membership);
    process_leave_behind(member->process, member->config);
    process_leave_behind(member->process, member->net);
    LIST_EACH (caller, &member->connections, struct caller, link)
        process_leave_behind(member->process, caller);
    process_kill(member->process);
    member->process = NULL;
}

static void on_stopped(void *arg)
{
    struct member *member = arg;
    membership_free(member->membership);
    member->membership = NULL;
}

void member_stop(struct member *member)
{
    process_enter(member->process);
    membership_leave(member->membership);
    member_close_listener(member);
    member_close_connections(member);
    membership_stop(member->membership, on_stopped, member);
    SIM_AWAIT(member->host->sim, MEMBER_SESSION_TIMEOUT_MS, !member->membership);
    sim_run_for(member->host->sim, PROMPTLY_MS);
    net_destroy(member->net);
    free(member->net);
    config_free(member->config);
    process_exit(member->process);
    member->process = NULL;
}

struct troupe *troupe_new(uint64_t seed)
{
    struct troupe *troupe = NEW(struct troupe);
    troupe->sim = sim_new(seed);
    troupe->sim->timeline = open_memstream(&troupe->timeline, &troupe->timeline_len);
    ck_assert_ptr_nonnull(troupe->sim->timeline);
    troupe->zookeeper = zookeeper_new(troupe->sim);
    return troupe;
}

void troupe_free(struct troupe *troupe)
{
    VEC_EACH (member, &troupe->members) {
        if ((*member)->process)
            member_stop(*member);
    }
    /* A killed process frees nothing, so its world must stay in LeakSanitizer's sight. */
    static VEC(struct troupe *) with_killed_members;
    VEC_EACH (process, &troupe->sim->processes) {
        if ((*process)->remains.count) {
            VEC_PUSH(&with_killed_members, troupe);
            return;
        }
    }
    FILE *timeline = troupe->sim->timeline;
    zookeeper_free(troupe->zookeeper);
    sim_free(troupe->sim);
    ck_assert_int_eq(fclose(timeline), 0);
    free(troupe->timeline);
    VEC_FREE(&troupe->members);
    free(troupe);
}

struct member *troupe_add(struct troupe *troupe, const char *settings)
{
    struct arena *arena = &troupe->sim->arena;
    struct member *member = ARENA_NEW(arena, struct member, 1);
    VEC_PUSH(&troupe->members, member);
    member->host =
        sim_add_host(troupe->sim, arena_printf(arena, "host%zu", troupe->members.count).data);
    member->settings =
        arena_printf(arena, "zookeeper.connect=zookeeper:2181\nlog.dirs=/data\n%s\n", settings)
            .data;
    member->stored_broker_id = -1;
    member->clean_start = true;
    member->epoch = -1;
    return member;
}

void troupe_start(struct troupe *troupe, int count)
{
    for (int id = 1; id <= count; id++)
        member_start(
            troupe_add(troupe, arena_printf(&troupe->sim->arena, "broker.id=%d", id).data));
    VEC_EACH (member, &troupe->members)
        SIM_AWAIT(troupe->sim, MEMBER_SESSION_TIMEOUT_MS, (*member)->registered);
    SIM_AWAIT(troupe->sim, PROMPTLY_MS,
              troupe_count_notes(troupe, "watching broker") == count * (count - 1));
}

int troupe_count_notes(struct troupe *troupe, const char *text)
{
    ck_assert_int_eq(fflush(troupe->sim->timeline), 0);
    int count = 0;
    for (const char *at = troupe->timeline; (at = strstr(at, text)); at++)
        count++;
    return count;
}
