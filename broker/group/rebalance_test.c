#include "group/rebalance.h"
#include "wire/base/unit_testing.h"

enum {
    SESSION_MS = 10000,
    REBALANCE_MS = 30000,
    WAITING = -100, /* In place of an error code. */
};

struct scene {
    struct roster roster;
    struct arena arena;
    struct step step;
    uint8_t ids_made;
};

struct client {
    const char *instance_id;
    const char *protocols; /* One letter for each; "r" if NULL. */
    int16_t version;       /* Of its joins; 3, which needs no id, if 0. */
    struct slice id;
    int32_t generation;
    struct group_call join_call, sync_call;
    struct join_group_response joined;
    struct sync_group_response synced;
    int join_result, sync_result;
};

static void scene_begin(struct scene *scene, int32_t initial_delay_ms)
{
    *scene = (struct scene){.step = {&scene->roster, .initial_delay_ms = initial_delay_ms}};
    scene->step.max_size = INT32_MAX;
    list_init(&scene->step.answered);
    roster_init(&scene->roster, 0);
}

static void deliver(struct scene *scene)
{
    struct group_call *call;
    while ((call = LIST_POP(&scene->step.answered, struct group_call, link)))
        call->done(call);
}

static void scene_end(struct scene *scene)
{
    rebalance_resign(&scene->step);
    deliver(scene);
    roster_destroy(&scene->roster);
    arena_free(&scene->arena);
}

/* Ticks only when the roster has asked to be woken, as the broker does. */
static void pass_time(struct scene *scene, int64_t ms)
{
    int64_t until_ms = scene->step.now_ms + ms;
    while (scene->roster.wake_ms <= until_ms) {
        scene->step.now_ms = max_i64(scene->step.now_ms, scene->roster.wake_ms);
        rebalance_tick(&scene->step);
        deliver(scene);
    }
    scene->step.now_ms = until_ms;
}

static void on_joined(struct group_call *call)
{
    struct client *client = CONTAINER_OF(call, struct client, join_call);
    client->join_result = client->joined.error_code;
    client->id = arena_copy(call->arena, client->joined.member_id);
    client->generation = client->joined.generation_id;
}

static void on_synced(struct group_call *call)
{
    struct client *client = CONTAINER_OF(call, struct client, sync_call);
    client->sync_result = client->synced.error_code;
}

static int join(struct scene *scene, struct client *client)
{
    struct join_group_request *in = wire_new(&join_group_request_type, &scene->arena, 1);
    in->session_timeout_ms = SESSION_MS;
    in->rebalance_timeout_ms = REBALANCE_MS;
    in->member_id = client->id;
    in->group_instance_id = slice_from(client->instance_id);
    in->protocol_type = SLICE("consumer");
    const char *names = client->protocols ? client->protocols : "r";
    WIRE_ARRAY(&scene->arena, in, protocols, join_group_request_protocol, strlen(names));
    WIRE_EACH (protocol, in, protocols)
        protocol->name = (struct slice){names++, 1};

    join_group_response_init(&client->joined);
    client->join_result = WAITING;
    client->join_call = (struct group_call){.version = client->version ? client->version : 3,
                                            .client_id = SLICE("client"),
                                            .client_host = "host",
                                            .request = in,
                                            .response = &client->joined,
                                            .arena = &scene->arena,
                                            .done = on_joined};
    rebalance_join(&scene->step, &client->join_call, (struct uuid){{++scene->ids_made}});
    deliver(scene);
    return client->join_result;
}

/* A leader gives each member its own id as the assignment. */
static int send_sync(struct scene *scene, struct client *client)
{
    struct sync_group_request *in = wire_new(&sync_group_request_type, &scene->arena, 1);
    in->member_id = client->id;
    in->generation_id = client->generation;
    struct sync_group_request_assignment *given =
        WIRE_ARRAY(&scene->arena, in, assignments, sync_group_request_assignment,
                   client->joined.members_count);
    WIRE_EACH (member, &client->joined, members)
        *given++ = (struct sync_group_request_assignment){member->member_id, member->member_id};

    sync_group_response_init(&client->synced);
    client->sync_result = WAITING;
    client->sync_call = (struct group_call){
        .request = in, .response = &client->synced, .arena = &scene->arena, .done = on_synced};
    rebalance_sync(&scene->step, &client->sync_call);
    deliver(scene);
    return client->sync_result;
}

static int heartbeat(struct scene *scene, const struct client *client)
{
    struct heartbeat_request in = {.generation_id = client->generation,
                                   .member_id = client->id,
                                   .group_instance_id = slice_from(client->instance_id)};
    return rebalance_heartbeat(&scene->step, &in);
}

static void pass_time_with_heartbeats(struct scene *scene, int64_t ms, const struct client *client)
{
    for (; ms > 0; ms -= SESSION_MS / 2) {
        heartbeat(scene, client);
        pass_time(scene, min_i64(ms, SESSION_MS / 2));
    }
}

static void finish_store(struct scene *scene, uint64_t store, enum kafka_error error)
{
    ck_assert_uint_ne(store, 0);
    rebalance_stored(&scene->step, store, error);
    deliver(scene);
}

/* Leaves both waiting for the assignment to be stored. */
static void begin_with_syncs(struct scene *scene, struct client *leader, struct client *follower)
{
    scene_begin(scene, 0);
    join(scene, leader);
    join(scene, follower);
    join(scene, leader);
    ck_assert_int_eq(send_sync(scene, follower), WAITING);
    ck_assert_int_eq(send_sync(scene, leader), WAITING);
}

static void begin_stable(struct scene *scene, struct client *leader, struct client *follower)
{
    begin_with_syncs(scene, leader, follower);
    finish_store(scene, scene->step.store, KAFKA_NONE);
    ck_assert_int_eq(scene->roster.state, GROUP_STABLE);
}

UNIT_TEST(nobody_hears_of_an_assignment_before_it_is_stored)
{
    struct scene scene;
    struct client a = {0}, b = {0};
    begin_stable(&scene, &a, &b);
    ck_assert(slice_equal(a.synced.assignment, a.id));
    ck_assert(slice_equal(b.synced.assignment, b.id));
    scene_end(&scene);
}

static int commit(struct scene *scene, const struct client *client)
{
    struct offset_commit_request in = {.generation_id_or_member_epoch = client->generation,
                                       .member_id = client->id};
    return rebalance_admit_commit(&scene->step, &in);
}

UNIT_TEST(only_a_member_of_the_settled_generation_may_commit)
{
    struct scene scene;
    struct client a = {0}, b = {0};
    begin_with_syncs(&scene, &a, &b);
    ck_assert_int_eq(commit(&scene, &b), KAFKA_REBALANCE_IN_PROGRESS);
    finish_store(&scene, scene.step.store, KAFKA_NONE);
    ck_assert_int_eq(commit(&scene, &b), KAFKA_NONE);

    b.generation--;
    ck_assert_int_eq(commit(&scene, &b), KAFKA_ILLEGAL_GENERATION);
    ck_assert_int_eq(commit(&scene, &(struct client){.generation = -1}), KAFKA_UNKNOWN_MEMBER_ID);
    scene_end(&scene);
}

UNIT_TEST(a_follower_that_missed_its_answer_gets_it_again_without_a_rebalance)
{
    struct scene scene;
    struct client a = {0}, b = {0};
    begin_stable(&scene, &a, &b);
    ck_assert_int_eq(join(&scene, &b), KAFKA_NONE);
    ck_assert_int_eq(b.generation, a.generation);
    ck_assert_int_eq(heartbeat(&scene, &a), KAFKA_NONE);
    scene_end(&scene);
}

UNIT_TEST(static_members_that_never_join_again_empty_the_group_when_their_sessions_end)
{
    struct scene scene;
    struct client a = {.instance_id = "a"}, b = {0};
    begin_stable(&scene, &a, &b);
    pass_time_with_heartbeats(&scene, SESSION_MS + 2 * REBALANCE_MS, &a);
    ck_assert_int_eq(scene.roster.state, GROUP_PREPARING_REBALANCE);
    pass_time(&scene, SESSION_MS);
    ck_assert_int_eq(scene.roster.state, GROUP_EMPTY);
    scene_end(&scene);
}

UNIT_TEST(a_failed_store_starts_another_rebalance)
{
    struct scene scene;
    struct client a = {0}, b = {0};
    begin_with_syncs(&scene, &a, &b);
    finish_store(&scene, scene.step.store, KAFKA_COORDINATOR_NOT_AVAILABLE);
    ck_assert_int_eq(b.sync_result, KAFKA_COORDINATOR_NOT_AVAILABLE);
    ck_assert_int_eq(heartbeat(&scene, &b), KAFKA_REBALANCE_IN_PROGRESS);
    scene_end(&scene);
}

UNIT_TEST(a_late_store_does_not_settle_the_next_generation)
{
    struct scene scene;
    struct client a = {0}, b = {0}, c = {0};
    begin_with_syncs(&scene, &a, &b);
    uint64_t late = scene.step.store;
    join(&scene, &c);
    ck_assert_int_eq(b.sync_result, KAFKA_REBALANCE_IN_PROGRESS);
    join(&scene, &b);
    join(&scene, &a);
    send_sync(&scene, &a);
    finish_store(&scene, late, KAFKA_NONE);
    ck_assert_int_eq(a.sync_result, WAITING);
    scene_end(&scene);
}

UNIT_TEST(a_new_group_waits_on_while_members_keep_arriving)
{
    struct scene scene;
    struct client a = {0}, b = {0};
    scene_begin(&scene, 3000);
    join(&scene, &a);
    pass_time(&scene, 2999);
    join(&scene, &b);
    pass_time(&scene, 3000);
    ck_assert_int_eq(a.join_result, WAITING);
    pass_time(&scene, 1);
    ck_assert_int_eq(a.generation, 1);
    ck_assert_int_eq(a.joined.members_count, 2);
    ck_assert_int_eq(b.joined.members_count, 0);
    scene_end(&scene);
}

UNIT_TEST(a_silent_member_is_dropped_when_its_session_ends)
{
    struct scene scene;
    struct client a = {0}, b = {0};
    begin_stable(&scene, &a, &b);
    pass_time_with_heartbeats(&scene, SESSION_MS - 1, &b);
    ck_assert_int_eq(heartbeat(&scene, &b), KAFKA_NONE);
    pass_time(&scene, 1);
    ck_assert_int_eq(heartbeat(&scene, &a), KAFKA_UNKNOWN_MEMBER_ID);
    ck_assert_int_eq(join(&scene, &b), KAFKA_NONE);
    ck_assert(slice_equal(b.joined.leader, b.id));
    scene_end(&scene);
}

UNIT_TEST(waiting_members_outlive_their_sessions_and_one_that_never_joins_is_dropped)
{
    struct scene scene;
    struct client a = {0}, b = {0}, c = {0};
    begin_stable(&scene, &a, &b);
    join(&scene, &c);
    join(&scene, &a);
    pass_time_with_heartbeats(&scene, REBALANCE_MS - 1, &b);
    ck_assert_int_eq(a.join_result, WAITING);
    pass_time(&scene, 1);
    ck_assert_int_eq(a.joined.members_count, 2);
    ck_assert_int_eq(c.generation, a.generation);
    ck_assert_int_eq(heartbeat(&scene, &b), KAFKA_UNKNOWN_MEMBER_ID);
    scene_end(&scene);
}

UNIT_TEST(a_leader_that_never_assigns_is_dropped)
{
    struct scene scene;
    struct client a = {0}, b = {0};
    begin_stable(&scene, &a, &b);
    join(&scene, &a);
    join(&scene, &b);
    send_sync(&scene, &b);
    pass_time_with_heartbeats(&scene, REBALANCE_MS, &a);
    ck_assert_int_eq(b.sync_result, KAFKA_REBALANCE_IN_PROGRESS);
    ck_assert_int_eq(heartbeat(&scene, &a), KAFKA_UNKNOWN_MEMBER_ID);
    scene_end(&scene);
}

UNIT_TEST(an_id_that_was_handed_out_holds_up_a_rebalance_for_one_session)
{
    struct scene scene;
    struct client a = {0}, b = {0}, c = {.version = 4};
    begin_stable(&scene, &a, &b);
    ck_assert_int_eq(join(&scene, &c), KAFKA_MEMBER_ID_REQUIRED);
    join(&scene, &a);
    ck_assert_int_eq(join(&scene, &b), WAITING);
    pass_time(&scene, SESSION_MS);
    ck_assert_int_eq(b.join_result, KAFKA_NONE);
    ck_assert_int_eq(join(&scene, &c), KAFKA_UNKNOWN_MEMBER_ID);
    scene_end(&scene);
}

UNIT_TEST(the_members_vote_among_the_protocols_that_all_have)
{
    struct scene scene;
    struct client a = {.protocols = "xrs"}, b = {.protocols = "sr"}, c = {.protocols = "xssr"};
    begin_stable(&scene, &a, &b);
    ck_assert_slice_eq(scene.roster.protocol_name, "r");
    join(&scene, &c);
    join(&scene, &a);
    join(&scene, &b);
    ck_assert_slice_eq(c.joined.protocol_name, "s");
    scene_end(&scene);
}

UNIT_TEST(a_static_member_comes_back_without_a_rebalance_and_fences_its_predecessor)
{
    struct scene scene;
    struct client a = {0}, b = {"b", .version = 5}, again = b;
    begin_stable(&scene, &a, &b);
    ck_assert_int_eq(join(&scene, &again), WAITING);
    finish_store(&scene, scene.step.store, KAFKA_NONE);
    ck_assert_int_eq(again.generation, b.generation);
    ck_assert_int_eq(send_sync(&scene, &again), KAFKA_NONE);
    ck_assert(slice_equal(again.synced.assignment, b.id));
    ck_assert_int_eq(heartbeat(&scene, &a), KAFKA_NONE);
    ck_assert_int_eq(heartbeat(&scene, &b), KAFKA_FENCED_INSTANCE_ID);
    scene_end(&scene);
}

UNIT_TEST(an_absent_static_member_keeps_its_place_but_not_the_lead)
{
    struct scene scene;
    struct client a = {"a", .version = 5}, b = {0};
    begin_stable(&scene, &a, &b);
    b.protocols = "rs";
    join(&scene, &b);
    pass_time_with_heartbeats(&scene, REBALANCE_MS, &a);
    ck_assert_int_eq(b.joined.members_count, 2);
    scene_end(&scene);
}

UNIT_TEST(the_last_member_leaves_an_empty_generation_that_is_stored)
{
    struct scene scene;
    struct client a = {0}, b = {0};
    begin_stable(&scene, &a, &b);
    scene.step.store = 0;
    pass_time(&scene, SESSION_MS);
    ck_assert(roster_is_idle(&scene.roster));
    ck_assert_int_eq(scene.roster.generation, a.generation + 1);
    ck_assert_uint_ne(scene.step.store, 0);
    ck_assert_int_eq(scene.roster.wake_ms, INT64_MAX);
    scene_end(&scene);
}

UNIT_TEST(a_lowered_size_limit_takes_hold_after_a_load)
{
    struct scene scene;
    struct client a = {0}, b = {0};
    begin_stable(&scene, &a, &b);
    scene.step.max_size = 1;
    rebalance_resume(&scene.step);
    join(&scene, &b);
    ck_assert_int_eq(join(&scene, &a), KAFKA_GROUP_MAX_SIZE_REACHED);
    ck_assert_int_eq(b.joined.members_count, 1);
    scene_end(&scene);
}

UNIT_TEST(resigning_answers_whoever_waits)
{
    struct scene scene;
    struct client a = {0}, b = {0};
    begin_with_syncs(&scene, &a, &b);
    scene_end(&scene);
    ck_assert_int_eq(a.sync_result, KAFKA_NOT_COORDINATOR);
    ck_assert_int_eq(b.sync_result, KAFKA_NOT_COORDINATOR);
}
