#include "integration-tests/sim/search/run.h"

#include "integration-tests/sim/clients/admin.h"
#include "integration-tests/sim/clients/member.h"
#include "integration-tests/sim/clients/reader.h"
#include "integration-tests/sim/clients/transactor.h"
#include "integration-tests/sim/clients/writer.h"
#include "integration-tests/sim/cluster/health.h"
#include "integration-tests/sim/search/nemesis.h"
#include "integration-tests/sim/world/network.h"

#define MAIN_TOPIC "orders"
#define TRANSFER_TOPIC "payments"
#define TRANSIENT_TOPIC "scratch"

enum {
    SITES = 2,
    GROUP_MEMBERS = 3
};

struct run {
    struct cluster *cluster;
    struct sim *sim;
    struct nemesis nemesis;
    int16_t replication_factor;
    struct site *sites[SITES];
    struct admin *admin;
    VEC(struct writer *) writers;
    VEC(struct reader *) readers;
    struct group_record group;
    struct transfers transfers; /* Without a topic in most runs. */
};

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
static void choose_settings(struct run *run)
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

static struct site *any_site(struct run *run)
{
    return run->sites[sim_between(run->sim, 0, SITES - 1)];
}

static void add_writer(struct run *run, const char *topic, int32_t index,
                       struct writer_options options)
{
    struct site *site = any_site(run);
    VEC_PUSH(&run->writers, writer_new(site, site_target(site, topic, index), options));
}

static void add_main_clients(struct run *run, int32_t partitions)
{
    struct sim *sim = run->sim;
    bool has_group = sim_chance(sim, 15);
    run->group = (struct group_record){MAIN_TOPIC, .partitions = partitions};
    for (int i = 0; has_group && i < GROUP_MEMBERS; i++)
        member_new(any_site(run), &run->group);

    for (int32_t index = 0; index < partitions; index++) {
        int64_t pause_ms = 40 * partitions;
        add_writer(run, MAIN_TOPIC, index, (struct writer_options){-1, true, pause_ms});
        add_writer(run, MAIN_TOPIC, index, (struct writer_options){-1, false, pause_ms});
        if (sim_chance(sim, 30))
            add_writer(run, MAIN_TOPIC, index, (struct writer_options){1, false, 4 * pause_ms});
        struct site *site = any_site(run);
        struct target *target = site_target(site, MAIN_TOPIC, index);
        poller_new(site, target);
        struct reader *reader = reader_new(site, target);
        VEC_PUSH(&run->readers, reader);
        if (!has_group)
            reader_start(reader, 0);
    }
}

static void add_transactions(struct run *run)
{
    run->transfers =
        (struct transfers){TRANSFER_TOPIC, .lets_requests_straggle = sim_chance(run->sim, 40)};
    VEC_PUSH(&run->admin->topics,
             (struct topic_plan){TRANSFER_TOPIC, TRANSFER_PARTITIONS,
                                 .replication_factor = run->replication_factor});
    for (int instances = SIM_PICK(run->sim, 1, 1, 2); instances > 0; instances--)
        transactor_new(any_site(run), &run->transfers);
    for (int32_t index = 0; index < TRANSFER_PARTITIONS; index++) {
        struct site *site = any_site(run);
        struct reader *reader = reader_new(site, site_target(site, TRANSFER_TOPIC, index));
        reader->committed_only = true;
        reader_start(reader, 0);
        VEC_PUSH(&run->readers, reader);
    }
}

static void add_topics_and_clients(struct run *run)
{
    struct sim *sim = run->sim;
    run->sites[0] = site_new(run->cluster, "east");
    run->sites[1] = site_new(run->cluster, "west");
    struct admin *admin = run->admin = admin_new(any_site(run));
    admin->chores = (unsigned)sim_random(sim);
    admin->chores &= (unsigned)sim_random(sim) | 1U << CHORE_REASSIGN | 1U << CHORE_ELECT;

    run->cluster->has_spare_dirs = sim_chance(sim, 15);
    if (run->cluster->has_spare_dirs) /* All that makes and removes folders. */
        admin->chores |= 1U << CHORE_MOVE_LOG | 1U << CHORE_REASSIGN | 1U << CHORE_DELETE_TOPIC;

    struct topic_plan main = {MAIN_TOPIC, SIM_PICK(sim, 1, 2, 2, 3),
                              .replication_factor = run->replication_factor};
    main.grows = main.partitions > 1 && sim_chance(sim, 25);
    if (sim_chance(sim, 10)) {
        topic_traits(run->cluster, SLICE(MAIN_TOPIC))->compacted = true;
        VEC_PUSH(&main.settings, (struct setting){"cleanup.policy", "compact"});
        VEC_PUSH(&main.settings, (struct setting){"segment.bytes", "5000"});
    }
    VEC_PUSH(&admin->topics, main);
    add_main_clients(run, main.partitions);
    if (sim_chance(sim, 15))
        add_transactions(run);

    if (admin->chores & 1U << CHORE_DELETE_TOPIC) {
        topic_traits(run->cluster, SLICE(TRANSIENT_TOPIC))->transient = true;
        bool grows = sim_chance(sim, 30);
        VEC_PUSH(&admin->topics, (struct topic_plan){TRANSIENT_TOPIC, 1 + grows,
                                                     .replication_factor = run->replication_factor,
                                                     .grows = grows});
        add_writer(run, TRANSIENT_TOPIC, 0, (struct writer_options){-1, false, 200});
    }
}

static void hurry_writers(void *arg)
{
    struct run *run = arg;
    VEC_EACH (writer, &run->writers)
        if (sim_chance(run->sim, 50))
            writer_hurry(*writer);
}

static struct run *run_of(struct cluster *cluster)
{
    return CONTAINER_OF(cluster->arg, struct run, nemesis);
}

static const char *health_of_topics(struct cluster *cluster)
{
    return admin_has_all_topics(run_of(cluster)->admin) ? health_of_cluster(cluster)
                                                        : "a partition cannot be created";
}

static const char *health_of_writers(struct cluster *cluster)
{
    VEC_EACH (writer, &run_of(cluster)->writers)
        if (!writer_has_finished(*writer))
            return "a writer gets no acknowledgement";
    const struct transfers *transfers = &run_of(cluster)->transfers;
    return transfers->topic && !transfers->finished && !cluster->may_lose_records
               ? "no transaction commits"
               : NULL;
}

static const char *health_of_readers(struct cluster *cluster)
{
    VEC_EACH (slot, &run_of(cluster)->readers) {
        const struct ledger *ledger = (*slot)->target->ledger;
        if (!cluster->may_lose_records && (!ledger || (*slot)->position < ledger_end(ledger)))
            return "a reader does not reach the end";
    }
    if (transfers_are_ending(&run_of(cluster)->transfers, cluster))
        return "a transaction stays open";
    return health_of_logs(cluster);
}

static const char *health_of_shutdown(struct cluster *cluster)
{
    NODES_EACH (node, cluster)
        if (node->process)
            return "a broker does not stop";
    return NULL;
}

static void demand_recovery(struct run *run)
{
    struct cluster *cluster = run->cluster;
    run->admin->chores = 0;
    run->group.dismissed = true;
    nemesis_heal(&run->nemesis);
    VEC_EACH (writer, &run->writers)
        writer_finish(*writer);
    transfers_finish(&run->transfers);
    health_await(cluster, health_of_writers);
    run->transfers.finished = true;
    health_await(cluster, health_of_topics);
    VEC_EACH (reader, &run->readers) {
        (*reader)->pause_ms = 0;
        reader_start(*reader, sim_chance(run->sim, 20) ? 0 : (*reader)->position);
    }
    health_await(cluster, health_of_readers);
    health_compare_logs(cluster);
    transfers_check(&run->transfers, cluster);
    if (sim_chance(run->sim, 90))
        return;
    nemesis_leave(&run->nemesis);
    NODES_EACH (node, cluster)
        node_stop(node);
    health_await(cluster, health_of_shutdown);
}

struct outcome run_seed(uint64_t seed, FILE *timeline)
{
    static const int sizes[] = {3, 3, 3, 3, 4, 4, 5};
    struct cluster *cluster = cluster_new(seed, sizes[seed % COUNT_OF(sizes)]);
    struct sim *sim = cluster->sim;
    sim->timeline = timeline;
    cluster->has_io_threads = seed % 3 == 0;
    struct run *run = ARENA_NEW(&sim->arena, struct run, 1);
    run->cluster = cluster;
    run->sim = sim;
    run->nemesis = (struct nemesis){cluster, .on_commotion = hurry_writers, .arg = run};
    choose_budget(run);
    choose_settings(run);
    sim_trace(sim, "settings", "\n%s", buf_text(&cluster->settings));
    add_topics_and_clients(run);

    nemesis_start(&run->nemesis, sim_chance(sim, 10) ? sim_between(sim, 0, 100) : 400);
    NODES_EACH (node, cluster)
        node_start(node);
    int64_t pauses = sim_chance(sim, 5) ? 10 : 3;
    sim_run_for(sim, 400 + pauses * run->nemesis.longest_pause_ms);
    demand_recovery(run);

    struct outcome outcome = {sim->fingerprint, .simulated_ms = sim_now_ms(sim)};
    memcpy(outcome.tallies, cluster->tallies, sizeof outcome.tallies);
    return outcome;
}
