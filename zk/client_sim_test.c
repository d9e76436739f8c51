#include "integration-tests/sim/zookeeper/server.h"
#include "wire/base/buf.h"
#include "wire/base/unit_testing.h"
#include "zk/owner.h"

enum {
    TIMEOUT_MS = 6000,
    SETTLE_MS = 2000,
};

/* A scope, and in words all that it has been told. */
struct user {
    struct zk_scope *scope;
    struct buf heard;
};

struct bench {
    struct sim *sim;
    struct zookeeper *zookeeper;
    struct process *process;
    struct zk_client *client;
    struct user first, second;
};

static void on_event(void *arg, enum zk_event event)
{
    static const char *const names[] = {"new", "disconnected", "reconnected", "silent", "expired"};
    buf_printf(&((struct user *)arg)->heard, "%s ", names[event]);
}

static void on_change(void *arg, UNUSED enum zk_change change, const char *path)
{
    buf_printf(&((struct user *)arg)->heard, "changed:%s ", path);
}

static void answered(void *arg, const struct zk_result *result)
{
    static const char *const names[] = {
        [ZK_OK] = "ok",
        [ZK_NO_NODE] = "absent",
        [ZK_CONNECTION_LOST] = "lost",
        [ZK_SESSION_ENDED] = "ended",
        [ZK_ABANDONED] = "abandoned",
    };
    const char *path = result->ops ? result->ops[0].path : result->path;
    buf_printf(&((struct user *)arg)->heard, "%s:%s ", names[result->error], path ? path : "");
}

static struct zk_observer observer_of(struct user *user)
{
    return (struct zk_observer){on_event, on_change, user};
}

/* Lets the world settle, and the next calls be made. */
static void settle(struct bench *bench)
{
    sim_run_for(bench->sim, SETTLE_MS);
    process_enter(bench->process);
}

#define expect_heard(user, text)                          \
    do {                                                  \
        ck_assert_str_eq(buf_text(&(user)->heard), text); \
        (user)->heard.len = 0;                            \
    } while (0)

/* With gated, the first user is the gatekeeper. */
static struct bench *bench_new(const char *chroot, bool gated)
{
    struct bench *bench = NEW(struct bench);
    bench->sim = sim_new(1);
    bench->zookeeper = zookeeper_new(bench->sim);
    bench->process = process_start(sim_add_host(bench->sim, "client"));
    struct zk_client_options options = {"zookeeper:2181", chroot, TIMEOUT_MS, .gated = gated};
    bench->client = zk_client_new(process_enter(bench->process), &options);
    bench->first.scope = (gated ? zk_scope_open_gatekeeper
                                : zk_scope_open)(bench->client, observer_of(&bench->first));
    bench->second.scope = zk_scope_open(bench->client, observer_of(&bench->second));
    settle(bench);
    expect_heard(&bench->first, "new ");
    expect_heard(&bench->second, gated ? "" : "new ");
    return bench;
}

static void bench_free(struct bench *bench)
{
    zk_scope_close(bench->first.scope);
    zk_scope_close(bench->second.scope);
    zk_client_close(bench->client, NULL, NULL);
    sim_run_for(bench->sim, TIMEOUT_MS);
    process_exit(bench->process);
    zookeeper_free(bench->zookeeper);
    sim_free(bench->sim);
    buf_free(&bench->first.heard);
    buf_free(&bench->second.heard);
    free(bench);
}

static void look_at(struct user *user, const char *path, bool watch)
{
    zk_read(user->scope, ZK_EXISTS, path, watch, answered, user);
}

static void create(struct user *user, const char *path)
{
    zk_multi(user->scope, &(struct zk_op){ZK_CREATE, .path = path}, 1, answered, user);
}

static enum write_fate never_answer(UNUSED void *arg, UNUSED const struct host *writer,
                                    UNUSED const struct transaction *write)
{
    return WRITE_UNANSWERED;
}

UNIT_TEST(the_chroot_is_made_on_demand_and_never_shows)
{
    struct bench *bench = bench_new("/x/y", false);
    struct user *user = &bench->first;
    zk_ensure_path(user->scope, "/a", NULL, NULL);
    look_at(user, "/a/b", true);
    create(user, "/a/b");
    settle(bench);
    expect_heard(user, "absent:/a/b changed:/a/b ok:/a/b ");
    ck_assert_ptr_nonnull(zookeeper_find(bench->zookeeper, "/x/y/a/b"));
    bench_free(bench);
}

UNIT_TEST(a_watch_fires_once_and_only_for_whoever_set_it)
{
    struct bench *bench = bench_new("", false);
    look_at(&bench->first, "/a", true);
    look_at(&bench->second, "/a", false);
    settle(bench);
    zookeeper_put(bench->zookeeper, "/a", "1");
    settle(bench);
    zookeeper_put(bench->zookeeper, "/a", "2");
    settle(bench);
    expect_heard(&bench->first, "absent:/a changed:/a ");
    expect_heard(&bench->second, "absent:/a ");
    bench_free(bench);
}

UNIT_TEST(a_lost_connection_fails_a_write_but_repeats_a_read_and_keeps_their_order)
{
    struct bench *bench = bench_new("", false);
    struct user *user = &bench->first;
    bench->zookeeper->fate = never_answer;
    create(user, "/a");
    zk_read(user->scope, ZK_SYNC, "/a", false, NULL, NULL);
    look_at(user, "/a", false);
    create(user, "/b");
    settle(bench);
    expect_heard(user, "disconnected lost: reconnected ok:/a lost: ");
    ck_assert_ptr_null(zookeeper_find(bench->zookeeper, "/b"));
    bench_free(bench);
}

UNIT_TEST(calls_wait_out_an_outage_which_is_announced_once)
{
    struct bench *bench = bench_new("", false);
    struct user *user = &bench->first;
    zookeeper_stop(bench->zookeeper);
    settle(bench);
    create(user, "/a");
    sim_run_for(bench->sim, 3 * TIMEOUT_MS);
    expect_heard(user, "disconnected silent ");
    zookeeper_start(bench->zookeeper);
    settle(bench);
    expect_heard(user, "reconnected ok:/a ");
    bench_free(bench);
}

UNIT_TEST(no_call_or_watch_passes_into_the_next_session)
{
    struct bench *bench = bench_new("", false);
    struct user *user = &bench->first;
    look_at(user, "/watched", true);
    settle(bench);
    int64_t session_id = zk_session_id(user->scope);
    zookeeper_stop(bench->zookeeper);
    settle(bench);
    create(user, "/a");
    zookeeper_start(bench->zookeeper);
    zookeeper_expire(bench->zookeeper, bench->process->host);
    settle(bench);
    zookeeper_put(bench->zookeeper, "/watched", "");
    settle(bench);

    expect_heard(user, "absent:/watched disconnected expired ended: new ");
    ck_assert_int_ne(zk_session_id(user->scope), session_id);
    ck_assert_ptr_null(zookeeper_find(bench->zookeeper, "/a"));
    bench_free(bench);
}

UNIT_TEST(closing_a_scope_abandons_its_calls_and_no_others)
{
    struct bench *bench = bench_new("", false);
    look_at(&bench->first, "/a", true);
    look_at(&bench->second, "/a", true);
    sim_run_for(bench->sim, 1);
    process_enter(bench->process);
    zk_scope_close(bench->second.scope);
    bench->second.scope = NULL;
    expect_heard(&bench->second, "abandoned:/a ");

    settle(bench);
    zookeeper_put(bench->zookeeper, "/a", "");
    settle(bench);
    expect_heard(&bench->first, "absent:/a changed:/a ");
    expect_heard(&bench->second, "");
    bench_free(bench);
}

UNIT_TEST(a_gated_session_reaches_ordinary_scopes_only_once_admitted)
{
    struct bench *bench = bench_new("", true);
    create(&bench->second, "/a");
    look_at(&bench->first, "/a", false);
    settle(bench);
    expect_heard(&bench->first, "absent:/a ");
    expect_heard(&bench->second, "");
    ck_assert_int_eq(zk_session_id(bench->second.scope), 0);

    zk_client_admit(bench->client);
    settle(bench);
    expect_heard(&bench->second, "new ok:/a ");
    bench_free(bench);
}

UNIT_TEST(a_session_that_was_never_admitted_does_not_bind_the_client_to_its_servers)
{
    struct bench *bench = bench_new("", true);
    create(&bench->first, "/a");
    settle(bench);
    zookeeper_stop(bench->zookeeper);
    zookeeper_wipe(bench->zookeeper);
    zookeeper_start(bench->zookeeper);
    settle(bench);
    expect_heard(&bench->first, "ok:/a expired new ");
    expect_heard(&bench->second, "");
    bench_free(bench);
}

UNIT_TEST(a_session_with_more_watches_than_a_reconnect_can_carry_is_replaced)
{
    struct bench *bench = bench_new("", false);
    struct user *user = &bench->first;
    zk_multi(user->scope, &(struct zk_op){ZK_CREATE, "/held", .ephemeral = true}, 1, NULL, NULL);
    char path[1024];
    for (int i = 0; i < 1100; i++) {
        snprintf(path, sizeof path, "/%01000d", i);
        zk_read(user->scope, ZK_EXISTS, path, true, NULL, NULL);
    }
    settle(bench);
    zookeeper_stop(bench->zookeeper);
    zookeeper_start(bench->zookeeper);
    settle(bench);
    expect_heard(user, "expired new ");
    ck_assert_ptr_null(zookeeper_find(bench->zookeeper, "/held"));
    bench_free(bench);
}
