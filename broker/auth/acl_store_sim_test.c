#include "auth/acl_store.h"

#include "auth/acl_writer.h"
#include "wire/base/unit_testing.h"
#include "zk/client_testing.h"

#define NODE "/kafka-acl/Topic/orders"
#define NOTIFICATION "/kafka-acl-changes/acl_changes_0000000000"
#define ANN_MAY_READ                                                                     \
    "{\"version\":1,\"acls\":[{\"principal\":\"User:ann\",\"permissionType\":\"Allow\"," \
    "\"operation\":\"Read\",\"host\":\"*\"}]}"
#define ORDERS ((struct acl_pattern){ACL_TOPIC, ACL_LITERAL, SLICE("orders")})

struct stage {
    struct zk_rig rig;
    struct acl_store *store;
    struct acl_writer *writer;
    bool loaded;

    /* Of the latest edit. */
    struct acl_edit edit;
    struct acl_entry entry;
    bool edited;
    enum kafka_error error;
    size_t removed;
};

static void begin(struct stage *stage)
{
    *stage = (struct stage){0};
    struct os *os = zk_rig_open(&stage->rig);
    stage->store = acl_store_start(os, stage->rig.client, raise_flag, &stage->loaded);
    stage->writer = acl_writer_new(stage->rig.client, stage->store);
    SIM_AWAIT(stage->rig.sim, MINUTE_MS, stage->loaded);
}

static void end(struct stage *stage)
{
    process_enter(stage->rig.process);
    acl_writer_free(stage->writer);
    acl_store_stop(stage->store);
    acl_store_free(stage->store);
    zk_rig_close(&stage->rig);
}

static bool ann_may_read(const struct stage *stage)
{
    struct acl_subject ann = {SLICE("User:ann"), "192.0.2.1"};
    struct acl_verdict verdict =
        acl_index_judge(acl_store_index(stage->store), ann, ACL_TOPIC, SLICE("orders"));
    return verdict.allowed & ~verdict.denied & ACL_BIT(ACL_READ);
}

static void on_edited(struct acl_edit *edit, struct acl_entries removed, enum kafka_error error,
                      UNUSED const char *message)
{
    struct stage *stage = CONTAINER_OF(edit, struct stage, edit);
    stage->edited = true;
    stage->error = error;
    stage->removed = removed.count;
}

static void start_edit(struct stage *stage, struct acl_edit edit)
{
    stage->edit = edit;
    stage->edit.pattern = ORDERS;
    stage->edit.done = on_edited;
    stage->edited = false;
    process_enter(stage->rig.process);
    acl_write(stage->writer, &stage->edit);
}

static void start_allowing_ann(struct stage *stage)
{
    stage->entry = (struct acl_entry){SLICE("User:ann"), SLICE("*"), ACL_READ, ACL_ALLOW};
    start_edit(stage, (struct acl_edit){.to_add = {&stage->entry, 1}});
}

static enum kafka_error outcome(struct stage *stage)
{
    SIM_AWAIT(stage->rig.sim, MINUTE_MS, stage->edited);
    return stage->error;
}

static bool removes_all(UNUSED struct acl_edit *edit, UNUSED const struct acl_entry *entry)
{
    return true;
}

static enum write_fate leave_one_unanswered(void *arg, UNUSED const struct host *writer,
                                            UNUSED const struct transaction *write)
{
    struct zookeeper *zookeeper = arg;
    zookeeper->fate = NULL;
    return WRITE_UNANSWERED;
}

static void note_currency(void *was_current, bool is_current)
{
    *(bool *)was_current = is_current;
}

UNIT_TEST(a_notification_that_names_nothing_makes_it_read_every_acl_again)
{
    struct stage stage;
    begin(&stage);
    zookeeper_put(stage.rig.zookeeper, NODE, ANN_MAY_READ);
    zookeeper_put(stage.rig.zookeeper, NOTIFICATION, "nonsense");
    SIM_AWAIT(stage.rig.sim, MINUTE_MS, ann_may_read(&stage));
    end(&stage);
}

UNIT_TEST(without_zookeeper_the_last_acls_hold_and_none_can_be_changed)
{
    struct stage stage;
    begin(&stage);
    start_allowing_ann(&stage);
    ck_assert_int_eq(outcome(&stage), KAFKA_NONE);
    zookeeper_stop(stage.rig.zookeeper);
    SIM_AWAIT(stage.rig.sim, MINUTE_MS, !zk_is_connected(stage.rig.client));

    start_edit(&stage, (struct acl_edit){.removes = removes_all});
    ck_assert_int_eq(outcome(&stage), KAFKA_REQUEST_TIMED_OUT);
    bool was_current = true;
    acl_store_catch_up(stage.store, note_currency, &was_current);
    ck_assert(!was_current && ann_may_read(&stage));
    zookeeper_start(stage.rig.zookeeper);
    end(&stage);
}

UNIT_TEST(a_removal_whose_answer_is_lost_still_tells_what_it_removed)
{
    struct stage stage;
    begin(&stage);
    start_allowing_ann(&stage);
    ck_assert_int_eq(outcome(&stage), KAFKA_NONE);

    stage.rig.zookeeper->fate = leave_one_unanswered;
    stage.rig.zookeeper->fate_arg = stage.rig.zookeeper;
    start_edit(&stage, (struct acl_edit){.removes = removes_all});
    ck_assert_int_eq(outcome(&stage), KAFKA_NONE);
    ck_assert(!stage.rig.zookeeper->fate && stage.removed == 1 && !ann_may_read(&stage));
    ck_assert_ptr_null(zookeeper_find(stage.rig.zookeeper, NODE));
    end(&stage);
}

UNIT_TEST(a_removal_finds_an_acl_that_a_lagging_server_has_yet_to_hear_of)
{
    struct stage stage;
    begin(&stage);
    struct zookeeper *zookeeper = stage.rig.zookeeper;
    zookeeper->slowest_follower_ms = MINUTE_MS;
    /* Each connection is to the leader or to the follower, by chance. */
    for (int round = 0; round < 8; round++) {
        zookeeper_stop(zookeeper);
        SIM_AWAIT(stage.rig.sim, MINUTE_MS, !zk_is_connected(stage.rig.client));
        zookeeper_start(zookeeper);
        SIM_AWAIT(stage.rig.sim, MINUTE_MS, zk_is_connected(stage.rig.client));
        sim_run_for(stage.rig.sim, 1000); /* The store syncs too, as it catches up. */

        zookeeper_put(zookeeper, NODE, ANN_MAY_READ);
        start_edit(&stage, (struct acl_edit){.removes = removes_all});
        ck_assert_int_eq(outcome(&stage), KAFKA_NONE);
        ck_assert_uint_eq(stage.removed, 1);
        ck_assert_ptr_null(zookeeper_find(zookeeper, NODE));
    }
    end(&stage);
}

UNIT_TEST(an_edit_that_zookeeper_denies_is_not_reported_as_worth_a_retry)
{
    struct stage stage;
    begin(&stage);
    stage.rig.zookeeper->forbidden = NODE;
    start_allowing_ann(&stage);
    ck_assert_int_eq(outcome(&stage), KAFKA_UNKNOWN_SERVER_ERROR);
    ck_assert(!ann_may_read(&stage));
    end(&stage);
}

UNIT_TEST(a_znode_that_cannot_be_read_is_not_overwritten)
{
    struct stage stage;
    begin(&stage);
    zookeeper_put(stage.rig.zookeeper, NODE, "{\"acls\":");
    start_allowing_ann(&stage);
    ck_assert_int_eq(outcome(&stage), KAFKA_UNKNOWN_SERVER_ERROR);
    ck_assert(!ann_may_read(&stage));
    ck_assert_ptr_null(zookeeper_find(stage.rig.zookeeper, NOTIFICATION));
    end(&stage);
}

UNIT_TEST(an_edit_makes_a_deleted_parent_again)
{
    struct stage stage;
    begin(&stage);
    zookeeper_remove(stage.rig.zookeeper, "/kafka-acl/Topic");
    start_allowing_ann(&stage);
    ck_assert_int_eq(outcome(&stage), KAFKA_NONE);
    ck_assert_ptr_nonnull(zookeeper_find(stage.rig.zookeeper, NODE));
    end(&stage);
}

UNIT_TEST(an_edit_under_way_at_the_stop_ends_in_doubt)
{
    struct stage stage;
    begin(&stage);
    start_allowing_ann(&stage);
    end(&stage);
    ck_assert(stage.edited && stage.error == KAFKA_REQUEST_TIMED_OUT);
}
