/* A broker dies at each step of a transaction: before it has the request, while it replicates it,
 * or with the answer on its way. */
#include "integration-tests/sim/clients/reader.h"
#include "integration-tests/sim/clients/transactor.h"
#include "integration-tests/sim/scenarios/script.h"

#define SETTINGS "offsets.topic.num.partitions=1\ntransaction.state.log.num.partitions=1\n"

enum {
    REQUESTS_OF_TWO_TRANSACTIONS = 12,
    LONGEST_REQUEST_MS = 12
};

struct ambush {
    struct transfers transfers;
    int requests_to_spare;
    int32_t victim;
};

static void choose_victim(void *arg, int32_t broker_id)
{
    struct ambush *ambush = arg;
    if (ambush->transfers.all.count && ambush->requests_to_spare-- == 0)
        ambush->victim = broker_id;
}

static bool have_read_all(struct reader *const *readers)
{
    for (int i = 0; i < TRANSFER_PARTITIONS; i++)
        if (!readers[i]->target->ledger ||
            readers[i]->position < ledger_end(readers[i]->target->ledger))
            return false;
    return true;
}

static void strike(int request, int64_t delay_ms)
{
    prepare(3, SETTINGS);
    start_cluster();
    struct topic_plan plan = {TOPIC, TRANSFER_PARTITIONS, .replication_factor = 3};
    give_order(order_create_topic(&script.sim->arena, &plan));
    struct reader *readers[TRANSFER_PARTITIONS];
    for (int i = 0; i < TRANSFER_PARTITIONS; i++) {
        readers[i] = reader_new(script.site, site_target(script.site, TOPIC, i));
        readers[i]->committed_only = true;
        readers[i]->pause_ms = 0;
        reader_start(readers[i], 0);
    }
    struct ambush *ambush = ARENA_NEW(&script.sim->arena, struct ambush, 1);
    *ambush = (struct ambush){{TOPIC, .on_request = choose_victim, .arg = ambush}, request, 0};
    transactor_new(script.site, &ambush->transfers);

    AWAIT(ambush->victim);
    sim_run_for(script.sim, delay_ms);
    network_reset_between(script.site->process->host, broker(ambush->victim)->host, 100);
    node_kill(broker(ambush->victim));
    transfers_finish(&ambush->transfers);
    AWAIT(ambush->transfers.finished);
    AWAIT(!transfers_are_ending(&ambush->transfers, script.cluster));
    AWAIT(have_read_all(readers));
    transfers_check(&ambush->transfers, script.cluster);
    ck_assert_int_eq(script.cluster->tallies[TALLY_LATE_END], 0);
}

UNIT_TEST(a_transaction_is_atomic_whichever_step_a_crash_interrupts)
{
    for (int request = 0; request < REQUESTS_OF_TWO_TRANSACTIONS; request++)
        for (int64_t delay_ms = 0; delay_ms <= LONGEST_REQUEST_MS; delay_ms++)
            strike(request, delay_ms);
}
