#include "integration-tests/sim/clients/admin.h"

struct ledger *random_ledger(struct cluster *cluster)
{
    struct ledger *chosen = NULL;
    int64_t seen = 0;
    LEDGERS_EACH (ledger, cluster)
        if (sim_between(cluster->sim, 0, seen++) == 0)
            chosen = ledger;
    return chosen;
}

static const struct topic_plan *missing_topic(const struct admin *admin)
{
    VEC_EACH (plan, &admin->topics)
        if (!ledger_find(admin->site->cluster, slice_from(plan->name), 0))
            return plan;
    return NULL;
}

static const struct topic_plan *incomplete_topic(const struct admin *admin)
{
    VEC_EACH (plan, &admin->topics)
        if (!ledger_find(admin->site->cluster, slice_from(plan->name), plan->partitions - 1))
            return plan;
    return NULL;
}

bool admin_has_all_topics(const struct admin *admin)
{
    return !incomplete_topic(admin);
}

/* Never fewer than the topics were made with, which the fault budget counts on. */
static struct ids random_replicas(struct admin *admin, struct arena *arena)
{
    struct site *site = admin->site;
    int64_t count = admin->topics.items[0].replication_factor + sim_chance(site->sim, 20);
    struct ids replicas = {0};
    while ((int64_t)replicas.count < min_i64(count, site->cluster->size))
        replicas = ids_with(arena, replicas, site_any_broker(site));
    return replicas;
}

static struct setting random_setting(struct sim *sim, struct topic_traits *topic)
{
    switch (sim_between(sim, 0, 3)) {
    case 0:
        topic->expiring = true;
        return (struct setting){"retention.bytes", "3000"};
    case 1:
        topic->expiring = true;
        return (struct setting){"retention.ms", "1500"};
    case 2:
        topic->compacted = true;
        return (struct setting){"cleanup.policy", "compact,delete"};
    default:
        return (struct setting){"segment.ms", "400"};
    }
}

/* An order without a body if the chore does not suit the partition. */
static struct order plan_chore(struct admin *admin, struct arena *arena, enum chore chore,
                               struct ledger *ledger)
{
    struct sim *sim = admin->site->sim;
    struct topic_traits *topic = ledger->topic;
    bool unclean = ledger->cluster->may_lose_records && sim_chance(sim, 50);
    bool cancels = ledger->assignment.adding.count && sim_chance(sim, 40);
    if (chore == CHORE_REASSIGN)
        return order_reassignment(arena, ledger,
                                  cancels ? (struct ids){0} : random_replicas(admin, arena));
    if (chore == CHORE_ELECT)
        return order_election(arena, ledger, unclean ? ELECT_UNCLEAN : ELECT_PREFERRED);
    if (chore == CHORE_DELETE_TOPIC && topic->transient)
        return order_delete_topic(arena, topic->name);
    if (chore == CHORE_DELETE_RECORDS && !topic->internal && !topic->transient)
        return order_delete_records(arena, ledger, sim_between(sim, 0, ledger_end(ledger)));
    if (chore == CHORE_CHANGE_SETTING && !topic->internal)
        return order_set(arena, topic->name, random_setting(sim, topic));
    if (chore == CHORE_MOVE_LOG && ledger->cluster->has_spare_dirs)
        return order_log_move(arena, ledger, sim_chance(sim, 50) ? NODE_DATA_DIR : NODE_SPARE_DIR);
    return (struct order){0};
}

static void answered(void *arg, const struct peer_reply *reply)
{
    struct admin *admin = arg;
    line_answered(&admin->line, reply);
    site_refresh(admin->site);
    site_schedule(admin->site, &admin->timer, 1, missing_topic(admin) ? 50 : 1000);
}

static void act(void *arg)
{
    struct admin *admin = arg;
    struct site *site = admin->site;
    const struct topic_plan *plan = missing_topic(admin);
    struct ledger *ledger = random_ledger(site->cluster);
    enum chore chore = (enum chore)sim_between(site->sim, 0, CHORE_KINDS - 1);
    struct arena arena = {0};
    struct order order = {0};
    if (plan)
        order = order_create_topic(&arena, plan);
    else if (sim_chance(site->sim, 30) && (plan = incomplete_topic(admin)))
        order = order_grow_topic(&arena, plan);
    else if (admin->chores & 1U << chore)
        order = plan_chore(admin, &arena, chore, ledger);

    int32_t broker_id =
        order.api_key == API_DELETE_RECORDS ? ledger->state.leader : site->controller_id;
    if (order.api_key == API_ALTER_REPLICA_LOG_DIRS)
        broker_id = site_any_broker(site);
    if (order.body && broker_id > 0) {
        sim_trace(site->sim, admin->line.name, "sends %s for %s to broker%d",
                  wire_api_find(order.api_key)->name, plan ? plan->name : ledger->name, broker_id);
        line_send(&admin->line, broker_id, order.api_key, order.body, site->timeout_ms, answered,
                  admin);
    } else if (order.body) {
        site_back_off(site, &admin->timer);
    } else {
        site_schedule(site, &admin->timer, 1, 300);
    }
    arena_free(&arena);
}

struct admin *admin_new(struct site *site)
{
    struct admin *admin = ARENA_NEW(&site->sim->arena, struct admin, 1);
    *admin = (struct admin){site, .line = line_named(site, "admin")};
    timer_init(&admin->timer, &site->process->os, act, admin);
    site_back_off(site, &admin->timer);
    return admin;
}
