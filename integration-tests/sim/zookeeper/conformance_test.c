/* What brokers may assume of zk/session.h. Passing on both stages keeps the model honest. */
#include "integration-tests/sim/zookeeper/stage.h"
#include "wire/base/buf.h"
#include "wire/base/unit_testing.h"
#include "zk/session.h"

enum {
    LONG_TIMEOUT_MS = 60000,
    SHORT_TIMEOUT_MS = 2000
};

struct client {
    int actor;
    struct zk_session *session;
    int events[ZK_SESSION_EXPIRED + 1];
    struct buf changes; /* Like "created /a, changed /a, ". */
};

struct answer {
    int number; /* In the order of arrival, from 1. */
    struct zk_result result;
};

static struct arena arena;
static const char *root;
static int answers;
static struct client *first;
static struct client *second;

#define AWAIT(condition) \
    while (!(condition)) \
    stage_step()

static const char *at(const char *path)
{
    return zk_path_copy(&arena, root, path);
}

#define CREATE(name, ...) ((struct zk_op){.kind = ZK_CREATE, .path = at(name), __VA_ARGS__})
#define SET(name, text, v) ((struct zk_op){ZK_SET, at(name), SLICE(text), .version = (v)})
#define DELETE(name, v) ((struct zk_op){ZK_DELETE, at(name), .version = (v)})
#define CHECK(name, v) ((struct zk_op){ZK_CHECK, at(name), .version = (v)})
#define MULTI(client, ...)                                   \
    await(start_multi(client, (struct zk_op[]){__VA_ARGS__}, \
                      sizeof((struct zk_op[]){__VA_ARGS__}) / sizeof(struct zk_op)))
#define APPLY(client, ...) ck_assert_int_eq(MULTI(client, __VA_ARGS__).error, ZK_OK)

static void count_event(void *arg, enum zk_session_event event)
{
    ((struct client *)arg)->events[event]++;
}

static void note_change(void *arg, enum zk_change change, const char *path)
{
    static const char *const words[] = {"created", "deleted", "changed", "children"};
    buf_printf(&((struct client *)arg)->changes, "%s %s, ", words[change], path + strlen(root));
}

static struct client *start_client(int actor, int32_t timeout_ms,
                                   const struct zk_credentials *resume)
{
    struct client *client = ARENA_NEW(&arena, struct client, 1);
    struct zk_session_options options = {
        stage_servers(),          timeout_ms,   resume, .on_event = count_event,
        .on_change = note_change, .arg = client};
    client->actor = actor;
    client->session = zk_session_open(stage_enter(actor), &options);
    return client;
}

static struct client *connected(struct client *client)
{
    AWAIT(client->events[ZK_SESSION_CONNECTED] || client->events[ZK_SESSION_EXPIRED]);
    return client;
}

static void forget_session(void *arg)
{
    ((struct client *)arg)->session = NULL;
}

static void close_client(struct client *client)
{
    stage_enter(client->actor);
    zk_session_close(client->session, forget_session, client);
    AWAIT(!client->session);
    buf_free(&client->changes);
}

static void keep_answer(void *arg, const struct zk_result *result)
{
    struct answer *answer = arg;
    *answer = (struct answer){++answers, *result};
    answer->result.data = arena_copy(&arena, result->data);
    const char **children = ARENA_NEW(&arena, const char *, result->child_count);
    for (size_t i = 0; i < result->child_count; i++)
        children[i] = zk_path_copy(&arena, "", result->children[i]);
    answer->result.children = children;
    if (result->ops) {
        struct zk_op_result *op = ARENA_NEW(&arena, struct zk_op_result, 1);
        *op = result->ops[0];
        op->path = arena_copy(&arena, slice_from(op->path)).data;
        answer->result.ops = op;
    }
}

static struct answer *start_multi(struct client *client, const struct zk_op *ops, size_t count)
{
    struct answer *answer = ARENA_NEW(&arena, struct answer, 1);
    stage_enter(client->actor);
    zk_session_multi(client->session, ops, count, keep_answer, answer);
    ck_assert_int_eq(answer->number, 0);
    return answer;
}

static struct answer *start_read(struct client *client, enum zk_read_kind kind, const char *path,
                                 bool watch)
{
    struct answer *answer = ARENA_NEW(&arena, struct answer, 1);
    stage_enter(client->actor);
    zk_session_read(client->session, kind, at(path), watch, keep_answer, answer);
    ck_assert_int_eq(answer->number, 0);
    return answer;
}

static struct zk_result await(const struct answer *answer)
{
    AWAIT(answer->number);
    return answer->result;
}

static struct zk_result look(struct client *client, enum zk_read_kind kind, const char *path)
{
    start_read(client, ZK_SYNC, path, false);
    return await(start_read(client, kind, path, false));
}

static void watch(struct client *client, enum zk_read_kind kind, const char *path)
{
    start_read(client, ZK_SYNC, path, false);
    await(start_read(client, kind, path, true));
}

/* Changes come before the answer to a later read. */
static void expect_changes(struct client *client, const char *expected)
{
    ck_assert_int_eq(look(client, ZK_EXISTS, "/").error, ZK_OK);
    ck_assert_str_eq(buf_text(&client->changes), expected);
    client->changes.len = 0;
}

static void begin(void)
{
    stage_open();
    first = connected(start_client(0, LONG_TIMEOUT_MS, NULL));
    second = connected(start_client(1, LONG_TIMEOUT_MS, NULL));
    root = "";
    root = MULTI(first, CREATE("/conformance-", .sequential = true)).ops[0].path;
}

static void end(void)
{
    close_client(first);
    close_client(second);
    arena_free(&arena);
    stage_close();
}

UNIT_TEST(data_keeps_null_apart_from_empty)
{
    begin();
    APPLY(first, CREATE("/null"), CREATE("/empty", .data = SLICE("")),
          CREATE("/text", .data = SLICE("abc")));
    ck_assert_ptr_null(look(second, ZK_GET, "/null").data.data);
    ck_assert_ptr_nonnull(look(second, ZK_GET, "/empty").data.data);
    struct slice text = look(second, ZK_GET, "/text").data;
    ck_assert_slice_eq(text, "abc");
    ck_assert_uint_eq(look(second, ZK_CHILDREN, "/").child_count, 3);
    ck_assert_int_eq(look(second, ZK_EXISTS, "/").stat.child_count, 3);
    end();
}

UNIT_TEST(a_multi_has_one_zxid_and_each_set_raises_the_version)
{
    begin();
    APPLY(first, CREATE("/a"), SET("/a", "x", 0), CREATE("/b"));
    struct zk_stat a = look(first, ZK_GET, "/a").stat;
    ck_assert_int_eq(a.version, 1);
    ck_assert_int_eq(a.mzxid, a.czxid);
    ck_assert_int_eq(look(first, ZK_GET, "/b").stat.czxid, a.czxid);

    struct zk_stat later = MULTI(first, SET("/a", "x", ZK_ANY_VERSION)).ops[0].stat;
    ck_assert_int_eq(later.version, 2);
    ck_assert_int_eq(later.czxid, a.czxid);
    ck_assert_int_gt(later.mzxid, a.mzxid);

    APPLY(first, DELETE("/a", 2), CREATE("/a"));
    struct zk_stat reborn = look(first, ZK_GET, "/a").stat;
    ck_assert_int_eq(reborn.version, 0);
    ck_assert_int_gt(reborn.czxid, later.mzxid);
    end();
}

UNIT_TEST(a_refused_multi_names_its_op_and_changes_nothing)
{
    begin();
    APPLY(first, CREATE("/a"), CREATE("/a/child"), CREATE("/b"), CREATE("/e", .ephemeral = true));
    watch(first, ZK_GET, "/b");
    const struct {
        struct zk_op op;
        enum zk_error error;
    } refused[] = {
        {CREATE("/a"), ZK_NODE_EXISTS},    {CREATE("/none/child"), ZK_NO_NODE},
        {CREATE("/e/child"), ZK_INVALID},  {SET("/a", "", 0), ZK_BAD_VERSION},
        {SET("/b", "", 0), ZK_NO_NODE},    {CHECK("/a", 7), ZK_BAD_VERSION},
        {CHECK("/none", 0), ZK_NO_NODE},   {DELETE("/a", 1), ZK_NOT_EMPTY},
        {DELETE("/a", 0), ZK_BAD_VERSION}, {DELETE("/none", ZK_ANY_VERSION), ZK_NO_NODE},
    };
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        struct zk_result result = MULTI(first, SET("/a", "new", 0), DELETE("/b", 0), CREATE("/c"),
                                        refused[i].op, CREATE("/d"));
        ck_assert_int_eq(result.error, refused[i].error);
        ck_assert_uint_eq(result.failed_op, 3);
    }
    ck_assert_int_eq(look(first, ZK_GET, "/a").stat.version, 0);
    ck_assert_int_eq(look(first, ZK_GET, "/c").error, ZK_NO_NODE);
    ck_assert_uint_eq(look(first, ZK_CHILDREN, "/").child_count, 3);
    expect_changes(first, "");
    end();
}

UNIT_TEST(sequence_numbers_count_the_children_ever_created)
{
    begin();
    APPLY(first, CREATE("/a"), CREATE("/b"), DELETE("/a", 0));
    ck_assert_int_eq(MULTI(first, CREATE("/c"), CHECK("/a", 0)).error, ZK_NO_NODE);
    const char *path = MULTI(first, CREATE("/n_", .sequential = true)).ops[0].path;
    ck_assert_str_eq(path, at("/n_0000000002"));
    end();
}

UNIT_TEST(calls_complete_in_order_even_if_invalid)
{
    begin();
    struct answer *calls[3];
    calls[0] = start_multi(first, &CREATE("/a"), 1);
    calls[1] = start_read(first, ZK_GET, "/a//b", false);
    calls[2] = start_read(first, ZK_GET, "/a", false);
    ck_assert_int_eq(await(calls[2]).error, ZK_OK);
    ck_assert_int_eq(calls[1]->result.error, ZK_INVALID);
    ck_assert_int_lt(calls[0]->number, calls[1]->number);
    ck_assert_int_lt(calls[1]->number, calls[2]->number);
    end();
}

UNIT_TEST(a_watch_fires_once_and_only_exists_watches_an_absent_node)
{
    begin();
    watch(first, ZK_EXISTS, "/a");
    watch(first, ZK_GET, "/b");
    watch(first, ZK_CHILDREN, "/b");
    APPLY(second, CREATE("/a"), CREATE("/b"), CREATE("/b/child"), SET("/a", "", 0));
    expect_changes(first, "created /a, ");

    watch(first, ZK_GET, "/a");
    watch(first, ZK_EXISTS, "/a");
    watch(first, ZK_CHILDREN, "/b");
    APPLY(second, CREATE("/a/child"), SET("/b", "", 0), SET("/b/child", "", 0));
    expect_changes(first, "");
    APPLY(second, SET("/a", "", 1), SET("/a", "", 2), DELETE("/b/child", 1));
    expect_changes(first, "changed /a, children /b, ");
    end();
}

UNIT_TEST(a_deletion_fires_a_nodes_watches_as_one_and_then_its_parents)
{
    begin();
    APPLY(first, CREATE("/a"), CREATE("/a/b"));
    watch(first, ZK_GET, "/a/b");
    watch(first, ZK_CHILDREN, "/a/b");
    watch(first, ZK_CHILDREN, "/a");
    APPLY(first, DELETE("/a/b", 0));
    ck_assert_str_eq(buf_text(&first->changes), "deleted /a/b, children /a, ");
    end();
}

UNIT_TEST(ephemerals_go_when_their_session_is_closed)
{
    begin();
    struct client *owner = connected(start_client(1, LONG_TIMEOUT_MS, NULL));
    APPLY(owner, CREATE("/e", .ephemeral = true), CREATE("/p"));
    ck_assert_int_eq(look(first, ZK_GET, "/e").stat.ephemeral_owner,
                     zk_session_credentials(owner->session).session_id);
    watch(first, ZK_EXISTS, "/p");
    watch(first, ZK_EXISTS, "/e");
    struct answer *pending = start_read(owner, ZK_GET, "/p", false);
    close_client(owner);
    ck_assert_int_eq(pending->result.error, ZK_SESSION_ENDED);
    AWAIT(first->changes.len);
    expect_changes(first, "deleted /e, ");
    end();
}

UNIT_TEST(a_silent_session_expires_and_learns_so_on_its_return)
{
    begin();
    struct client *owner = connected(start_client(1, SHORT_TIMEOUT_MS, NULL));
    APPLY(owner, CREATE("/e", .ephemeral = true));
    watch(first, ZK_EXISTS, "/e");
    stage_freeze(1, true);
    AWAIT(first->changes.len);
    expect_changes(first, "deleted /e, ");

    stage_freeze(1, false);
    AWAIT(owner->events[ZK_SESSION_EXPIRED]);
    ck_assert_int_eq(owner->events[ZK_SESSION_DISCONNECTED], 1);
    ck_assert_int_eq(MULTI(owner, CREATE("/late")).error, ZK_SESSION_ENDED);
    close_client(owner);
    end();
}

UNIT_TEST(calls_fail_before_the_first_connection)
{
    begin();
    struct client *early = start_client(0, LONG_TIMEOUT_MS, NULL);
    ck_assert_int_eq(MULTI(early, CREATE("/a")).error, ZK_CONNECTION_LOST);
    ck_assert_int_eq(look(connected(early), ZK_GET, "/a").error, ZK_NO_NODE);
    close_client(early);
    end();
}

UNIT_TEST(only_the_right_password_resumes_and_ends_a_session)
{
    begin();
    APPLY(second, CREATE("/e", .ephemeral = true));
    struct zk_credentials credentials = zk_session_credentials(second->session);
    stage_freeze(1, true);

    credentials.password[0] ^= 1;
    struct client *stranger = connected(start_client(0, LONG_TIMEOUT_MS, &credentials));
    ck_assert_int_eq(stranger->events[ZK_SESSION_EXPIRED], 1);
    close_client(stranger);
    ck_assert_int_eq(look(first, ZK_EXISTS, "/e").error, ZK_OK);

    credentials.password[0] ^= 1;
    watch(first, ZK_EXISTS, "/e");
    close_client(connected(start_client(0, LONG_TIMEOUT_MS, &credentials)));
    AWAIT(first->changes.len);
    stage_freeze(1, false);
    AWAIT(second->events[ZK_SESSION_EXPIRED]);
    end();
}

UNIT_TEST(a_reconnect_reports_what_changed_but_not_what_came_and_went)
{
    begin();
    APPLY(second, CREATE("/changed"), CREATE("/same"));
    watch(second, ZK_GET, "/changed");
    watch(second, ZK_GET, "/same");
    watch(second, ZK_EXISTS, "/fleeting");

    /* Resuming a session takes its connection away. */
    struct zk_credentials credentials = zk_session_credentials(second->session);
    stage_freeze(1, true);
    struct client *thief = connected(start_client(0, LONG_TIMEOUT_MS, &credentials));
    APPLY(thief, SET("/changed", "", 0), CREATE("/fleeting"), DELETE("/fleeting", 0));
    stage_freeze(0, true);
    stage_freeze(1, false);
    AWAIT(second->events[ZK_SESSION_CONNECTED] == 2);
    expect_changes(second, "changed /changed, ");
    APPLY(second, SET("/same", "", 0));
    expect_changes(second, "changed /same, ");

    stage_freeze(0, false);
    close_client(thief);
    end();
}
