/* The topics and clients that a seed draws. */
#include "integration-tests/sim/search/stages.h"

#define MAIN_TOPIC "orders"
#define TRANSFER_TOPIC "payments"
#define TRANSIENT_TOPIC "scratch"

enum {
    GROUP_MEMBERS = 3
};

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

void run_add_topics_and_clients(struct run *run)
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
