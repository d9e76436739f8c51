#include "cluster/live_config.h"

#include "cluster/client_configs.h"
#include "cluster/config_writer.h"
#include "config/config_testing.h"
#include "wire/base/unit_testing.h"
#include "zk/client_testing.h"
#include "zk/configs.h"

#define TOPIC_NODE ZK_TOPIC_CONFIGS "/t"
#define USER_NODE ZK_USER_CONFIGS "/a%20b"
#define NOTIFICATION ZK_CONFIG_CHANGES "/" ZK_CONFIG_CHANGE_PREFIX "0000000000"

struct stage {
    struct zk_rig rig;
    struct broker_config *config;
    struct live_config *live;
    bool loaded;
};

static void begin(struct stage *stage)
{
    *stage = (struct stage){.config = config_from("broker.id=1")};
    struct os *os = zk_rig_open(&stage->rig);
    zookeeper_put(stage->rig.zookeeper, "/config", "");
    zookeeper_put(stage->rig.zookeeper, ZK_TOPIC_CONFIGS, "");
    zookeeper_put(stage->rig.zookeeper, TOPIC_NODE, "{\"config\":{\"min.insync.replicas\":\"2\"}}");
    stage->live =
        live_config_start(os, stage->rig.client, stage->config, raise_flag, &stage->loaded);
    SIM_AWAIT(stage->rig.sim, MINUTE_MS, stage->loaded);
}

static void end(struct stage *stage)
{
    process_enter(stage->rig.process);
    live_config_free(stage->live);
    zk_rig_close(&stage->rig);
    config_free(stage->config);
}

static const struct topic_config *topic(const struct stage *stage)
{
    return live_config_topic(stage->live, SLICE("t"));
}

static void announce(struct stage *stage)
{
    zookeeper_put(stage->rig.zookeeper, NOTIFICATION,
                  "{\"version\":2,\"entity_path\":\"topics/t\"}");
}

UNIT_TEST(a_notification_is_purged_after_a_quarter_of_an_hour)
{
    struct stage stage;
    begin(&stage);
    announce(&stage);
    sim_run_for(stage.rig.sim, 14 * MINUTE_MS);
    ck_assert(zookeeper_find(stage.rig.zookeeper, NOTIFICATION));
    SIM_AWAIT(stage.rig.sim, 7 * MINUTE_MS, !zookeeper_find(stage.rig.zookeeper, NOTIFICATION));
    end(&stage);
}

UNIT_TEST(a_change_whose_notification_was_missed_is_found_in_the_next_session)
{
    struct stage stage;
    begin(&stage);
    ck_assert_int_eq(topic(&stage)->min_insync_replicas, 2);
    zookeeper_put(stage.rig.zookeeper, TOPIC_NODE, "{\"config\":{\"min.insync.replicas\":\"3\"}}");
    zookeeper_expire(stage.rig.zookeeper, stage.rig.process->host);
    SIM_AWAIT(stage.rig.sim, MINUTE_MS, topic(&stage)->min_insync_replicas == 3);
    end(&stage);
}

UNIT_TEST(a_wrong_value_leaves_the_last_good_one_in_force)
{
    struct stage stage;
    begin(&stage);
    zookeeper_put(stage.rig.zookeeper, TOPIC_NODE,
                  "{\"config\":{\"min.insync.replicas\":\"two\"}}");
    announce(&stage);
    SIM_AWAIT(stage.rig.sim, MINUTE_MS, topic(&stage)->retention_ms == -1);
    ck_assert_int_eq(topic(&stage)->min_insync_replicas, 2);
    end(&stage);
}

static const struct overrides *user(const struct stage *stage)
{
    return client_configs_user(live_config_clients(stage->live), SLICE("a b"));
}

UNIT_TEST(users_and_their_client_ids_are_found_in_the_next_session)
{
    struct stage stage;
    begin(&stage);
    zookeeper_put(stage.rig.zookeeper, ZK_USER_CONFIGS, "");
    zookeeper_put(stage.rig.zookeeper, USER_NODE, "{\"config\":{\"k\":\"v\"}}");
    zookeeper_put(stage.rig.zookeeper, USER_NODE "/clients", "");
    zookeeper_put(stage.rig.zookeeper, USER_NODE "/clients/c", "{\"config\":{\"k\":\"w\"}}");
    zookeeper_expire(stage.rig.zookeeper, stage.rig.process->host);
    SIM_AWAIT(stage.rig.sim, MINUTE_MS, live_config_clients(stage.live)->by_path.count == 2);
    ck_assert_str_eq(overrides_get(user(&stage), "k"), "v");
    end(&stage);
}

struct user_write {
    const char *value; /* NULL removes it. */
    bool done;
};

static enum kafka_error edit_user(void *arg, struct overrides *settings,
                                  UNUSED struct problem *problem)
{
    const struct user_write *write = arg;
    if (write->value)
        overrides_set(settings, SLICE("k"), slice_from(write->value));
    else
        overrides_remove(settings, SLICE("k"));
    return KAFKA_NONE;
}

static void user_written(void *arg, enum kafka_error error, const char *message)
{
    ck_assert_msg(!error, "%s", message);
    ((struct user_write *)arg)->done = true;
}

static void write_user(struct stage *stage, const char *value)
{
    struct user_write state = {.value = value};
    struct config_write write = {.live = stage->live,
                                 .path = USER_NODE,
                                 .edit = edit_user,
                                 .done = user_written,
                                 .arg = &state};
    process_enter(stage->rig.process);
    config_write_start(&write);
    SIM_AWAIT(stage->rig.sim, MINUTE_MS, state.done);
}

UNIT_TEST(a_users_znode_comes_with_its_first_setting_and_goes_with_its_last)
{
    struct stage stage;
    begin(&stage);
    write_user(&stage, "v");
    ck_assert_str_eq(overrides_get(user(&stage), "k"), "v");
    ck_assert(zookeeper_find(stage.rig.zookeeper, NOTIFICATION));

    write_user(&stage, NULL);
    ck_assert_ptr_null(user(&stage));
    ck_assert(!zookeeper_find(stage.rig.zookeeper, USER_NODE));
    end(&stage);
}
