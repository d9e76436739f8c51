/* What scripted scenarios are written in. Each plays on one partition of a cluster under the same
 * audit as a random run, so a lost record fails it wherever that happens. SIM_TRACE=1 shows the
 * timeline. */
#pragma once
#include "integration-tests/sim/clients/orders.h"
#include "integration-tests/sim/clients/produce.h"
#include "integration-tests/sim/cluster/audit.h"
#include "integration-tests/sim/cluster/health.h"
#include "integration-tests/sim/cluster/wiretap.h"
#include "integration-tests/sim/world/network.h"
#include "zk/ids_testing.h"

#define TOPIC "orders"

enum {
    SESSION_MS = 6000,
    LAG_MS = 3000,
    SCENARIO_SEEDS = 3
};

struct script {
    uint64_t seed;
    struct cluster *cluster;
    struct sim *sim;
    struct site *site;
    struct wiretap wiretap;
    struct ledger *ledger; /* Of TOPIC's one partition. */
};
extern struct script script;

/* A test that is played with several seeds. */
#define SCENARIO(name)                                       \
    static void name##_play(void);                           \
    UNIT_TEST(name)                                          \
    {                                                        \
        for (int round = 0; round < SCENARIO_SEEDS; round++) \
            name##_play();                                   \
    }                                                        \
    static void name##_play(void)

#define AWAIT(condition) SIM_AWAIT(script.sim, 60000, condition)
/* Runs the world for that long, and fails as soon as the condition does not hold. */
#define HOLDS_FOR(duration_ms, condition)                            \
    for (int64_t until_ = sim_now_ms(script.sim) + (duration_ms);    \
         script_expect(condition, #condition, __FILE__, __LINE__) && \
         sim_step(script.sim, until_);)
bool script_expect(bool holds, const char *condition, const char *file, int line);

/* A new world, with the next seed and no broker running. min.insync.replicas is 2 unless the
 * settings say otherwise. */
void prepare(int brokers, const char *settings);
/* Starts them all, the last one first so that it is the controller. */
void start_cluster(void);
/* Also waits until the cluster is healthy. */
void create_topic(struct ids replicas);
/* All three, and some records. The first replica leads. */
void begin(int brokers, struct ids replicas, const char *settings);
/* These wait only until ZooKeeper shows the change. */
void order_topic(struct ids replicas);
void delete_topic(void);

/* Mends everything, starts who is down, and demands full ISRs, a write and equal logs. */
void expect_recovery(void);

struct node *broker(int32_t id);
int32_t leader(void);
bool isr_is(struct ids members);
/* In the newest epoch, and it knows. */
bool is_leading(int32_t id);
/* Fails unless the broker has a role for the partition. */
struct log_offsets offsets_on(int32_t id);
bool has_noted(int32_t id, const char *words);

/* These wait until it is registered, or has exited. */
void start(int32_t id);
void stop(int32_t id);
/* kill -9, and then half of its log is lost. */
void kill_and_cut_tail(int32_t id);
/* Spoils the batch that holds the offset. The audit forbids a restart until it is restored. */
void damage_batch(int32_t id, int64_t offset);
struct hold *hold(struct hold what);

struct call {
    struct line line;
    int16_t api_key;
    bool ended;
    const void *response; /* NULL if the connection failed. */
    struct parcel parcel;
    int16_t acks;
};

/* Each on a connection of its own. */
struct call *start_call(int32_t broker_id, int16_t api_key, const void *body);
/* Waits for the response, and fails if there is none. */
const void *call(int32_t broker_id, int16_t api_key, const void *body);
/* Waits until a controller has answered. */
void give_order(struct order order);
/* Tells broker 1 to follow broker 2, under the epochs of a controller 4. */
enum kafka_error order_following(const char *name, struct uuid topic_id, int32_t leader_epoch,
                                 struct ids replicas);

struct call *start_write(int32_t broker_id, int16_t acks);
/* Waits for it, and enters an acknowledgement in the ledger. */
enum kafka_error finish_write(struct call *write);
/* With acks=all, to whoever leads, until that many were acknowledged. */
void write_records(int count);
/* Leaves the follower with a committed record that it does not know to be so, and with the route
 * from its leader cut. */
void commit_behind_the_back_of(int32_t follower);

/* A consumer's request for one batch of TOPIC, with no session and no wait. */
struct fetch_request *fetch_from(int64_t offset);
