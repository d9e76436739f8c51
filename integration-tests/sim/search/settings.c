/* The settings that a seed draws. */
#include "integration-tests/sim/search/stages.h"
#include "integration-tests/sim/world/network.h"

static void set(struct run *run, const char *name, int64_t value)
{
    buf_printf(&run->cluster->settings, "%s=%ld\n", name, (long)value);
}

static void set_text(struct run *run, const char *name, const char *value)
{
    buf_printf(&run->cluster->settings, "%s=%s\n", name, value);
}

static void choose_budget(struct run *run)
{
    struct sim *sim = run->sim;
    enum budget budget = (enum budget)SIM_PICK(
        sim, BUDGET_ONE_DAMAGED, BUDGET_ONE_DAMAGED, BUDGET_ONE_DAMAGED, BUDGET_ONE_DAMAGED,
        BUDGET_ONE_DAMAGED, BUDGET_NO_DAMAGE, BUDGET_POWER_CUTS, BUDGET_UNLIMITED);
    run->nemesis.budget = budget;
    run->replication_factor =
        (int16_t)(budget == BUDGET_ONE_DAMAGED ? 3 : SIM_PICK(sim, 1, 2, 3, 3));
    int64_t min_isr =
        budget == BUDGET_ONE_DAMAGED ? 2 : sim_between(sim, 1, run->replication_factor);
    set(run, "min.insync.replicas", min_isr);
    set(run, "transaction.state.log.min.isr", min_isr);
    set(run, "transaction.state.log.replication.factor", run->replication_factor);
    set(run, "offsets.topic.replication.factor", run->replication_factor);
    if (budget == BUDGET_POWER_CUTS)
        set(run, "log.flush.interval.messages", 1);
    run->cluster->may_lose_records = budget == BUDGET_UNLIMITED;
    if (budget == BUDGET_UNLIMITED && sim_chance(sim, 50))
        set_text(run, "unclean.leader.election.enable", "true");
}

/* Seconds in place of minutes, and kilobytes in place of gigabytes. */
static void choose_times_and_sizes(struct run *run)
{
    struct sim *sim = run->sim;
    int session_ms = SIM_PICK(sim, 600, 1000, 2000);
    set(run, "zookeeper.session.timeout.ms", session_ms);
    set(run, "replica.lag.time.max.ms", SIM_PICK(sim, 500, 800, 2000));
    set(run, "replica.fetch.wait.max.ms", SIM_PICK(sim, 200, 400));
    set(run, "replica.fetch.backoff.ms", SIM_PICK(sim, 50, 200));
    /* A narrow window splits messages, and must still carry a fetch before that times out. */
    bool narrow = sim_chance(sim, 15);
    set(run, "replica.fetch.max.bytes",
        narrow || sim_chance(sim, 40) ? SIM_PICK(sim, 400, 4000) : 1 << 20);
    int timeout_ms = SIM_PICK(sim, 500, 1000, 10000);
    set(run, "replica.socket.timeout.ms", timeout_ms);
    set(run, "controller.socket.timeout.ms", timeout_ms);
    set(run, "request.timeout.ms", timeout_ms);
    set(run, "controlled.shutdown.retry.backoff.ms", 200);
    set(run, "leader.imbalance.check.interval.seconds", SIM_PICK(sim, 2, 300, 300));
    set(run, "replica.high.watermark.checkpoint.interval.ms", SIM_PICK(sim, 1000, 5000));
    set(run, "log.flush.offset.checkpoint.interval.ms", SIM_PICK(sim, 1500, 60000));
    set(run, "log.flush.start.offset.checkpoint.interval.ms", SIM_PICK(sim, 1500, 60000));
    set(run, "log.segment.bytes", SIM_PICK(sim, 5000, 10000, 1 << 20));
    set(run, "log.index.interval.bytes", SIM_PICK(sim, 200, 4096));
    set(run, "log.retention.check.interval.ms", 700);
    set(run, "log.cleaner.backoff.ms", 700);
    set(run, "log.cleaner.dedupe.buffer.size", 1 << 20);
    set(run, "offsets.topic.num.partitions", 1);
    set(run, "offsets.topic.segment.bytes", 3000);
    set(run, "transaction.state.log.num.partitions", 1);
    set(run, "transaction.state.log.segment.bytes", 3000);
    set(run, "transaction.abort.timed.out.transaction.cleanup.interval.ms", 500);
    set(run, "group.min.session.timeout.ms", 100);
    set(run, "group.initial.rebalance.delay.ms", SIM_PICK(sim, 0, 50));

    sim->network->slowest_ms = narrow ? 2 : SIM_PICK(sim, 1, 2, 2, 5, 15);
    sim->network->window_bytes = narrow ? 700 : 1 << 20;
    run->cluster->zookeeper->slowest_follower_ms = SIM_PICK(sim, 0, 5, 50);
    NODES_EACH (node, run->cluster)
        node->host->clock_skew_ms = sim_between(sim, -200, 200);
    run->nemesis.longest_fault_ms = session_ms * 2;
    run->nemesis.longest_pause_ms = SIM_PICK(sim, 800, 1200, 1600);
}

void run_choose_settings(struct run *run)
{
    choose_budget(run);
    choose_times_and_sizes(run);
    sim_trace(run->sim, "settings", "\n%s", buf_text(&run->cluster->settings));
}
