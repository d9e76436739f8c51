#include "auth/quotas.h"

#include "config/config_testing.h"
#include "integration-tests/sim/world/process.h"
#include "integration-tests/sim/world/sim.h"
#include "wire/base/unit_testing.h"

struct stage {
    struct sim *sim;
    struct os *os;
    struct broker_config *config;
    struct client_configs source;
    struct quotas *quotas;
};

static void begin(struct stage *stage)
{
    *stage = (struct stage){.sim = sim_new(1), .config = config_from("")};
    stage->os = process_enter(process_start(sim_add_host(stage->sim, "broker")));
    stage->quotas = quotas_new(stage->os, stage->config, &stage->source);
}

static void end(struct stage *stage)
{
    quotas_free(stage->quotas);
    client_configs_free(&stage->source);
    config_free(stage->config);
    sim_free(stage->sim);
}

static void store(struct stage *stage, const char *path, const char *key)
{
    struct slice data = arena_printf(&stage->sim->arena, "{\"config\":{\"%s\":\"1\"}}", key);
    client_configs_apply(&stage->source, stage->os,
                         &(struct zk_result){.path = path, .data = data});
}

static struct meter *meter_of(struct stage *stage, enum quota_kind kind, const char *client_id)
{
    struct quota quota;
    bool found = quota_find(stage->quotas, kind, SLICE("ann"), slice_from(client_id), &quota);
    return found ? quota.meter : NULL;
}

UNIT_TEST(credentials_and_removed_quotas_leave_nothing_to_enforce)
{
    struct stage stage;
    begin(&stage);
    store(&stage, "/config/users/ann", "producer_byte_rate");
    ck_assert(quotas_exist(stage.quotas));
    store(&stage, "/config/users/ann", "SCRAM-SHA-256");
    ck_assert(!quotas_exist(stage.quotas));
    end(&stage);
}

UNIT_TEST(each_kind_of_quota_finds_its_own_entity_and_an_empty_client_id_has_none)
{
    struct stage stage;
    begin(&stage);
    store(&stage, "/config/users/ann", "producer_byte_rate");
    store(&stage, "/config/clients/<default>", "consumer_byte_rate");
    ck_assert_ptr_eq(meter_of(&stage, QUOTA_PRODUCE, "a"), meter_of(&stage, QUOTA_PRODUCE, ""));
    ck_assert_ptr_ne(meter_of(&stage, QUOTA_FETCH, "a"), meter_of(&stage, QUOTA_FETCH, "b"));
    ck_assert_ptr_null(meter_of(&stage, QUOTA_FETCH, ""));
    ck_assert_ptr_null(meter_of(&stage, QUOTA_REQUEST_TIME, "a"));
    end(&stage);
}

UNIT_TEST(ever_new_client_ids_take_bounded_memory_and_push_out_no_busy_account)
{
    enum {
        CLIENT_IDS = 20000
    };
    struct stage stage;
    begin(&stage);
    store(&stage, "/config/clients/<default>", "producer_byte_rate");
    meter_add(meter_of(&stage, QUOTA_PRODUCE, "busy"), (struct meter_rule){1, 1, 1}, 0, 1);
    size_t samples_kept = 0;
    for (int i = 0; i < CLIENT_IDS; i++) {
        meter_of(&stage, QUOTA_PRODUCE, arena_printf(&stage.sim->arena, "%d", i).data);
        samples_kept = meter_of(&stage, QUOTA_PRODUCE, "busy")->samples.count;
    }
    ck_assert_uint_eq(samples_kept, 1);
    ck_assert_uint_lt(stage.quotas->accounts.count, CLIENT_IDS);

    stage.os->now_ms += 11000;
    meter_of(&stage, QUOTA_PRODUCE, "late");
    ck_assert_uint_eq(stage.quotas->accounts.count, 1);
    end(&stage);
}
