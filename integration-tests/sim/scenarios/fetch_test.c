/* Fetches that are left waiting, and sessions that are left alone. */
#include "broker.h"
#include "integration-tests/sim/scenarios/script.h"

enum {
    SESSION_IDLE_LIMIT_MS = 120000,
    LISTED_PARTITIONS = 4000, /* Their answers come to more than any reply is sure of. */
};

static int32_t open_session(void)
{
    struct fetch_request *request = fetch_from(offsets_on(1).end);
    request->session_epoch = 0;
    const struct fetch_response *response = call(1, API_FETCH, request);
    return response->session_id;
}

static struct fetch_request *next_in_session(int32_t id, int32_t epoch)
{
    struct fetch_request *request = fetch_from(offsets_on(1).end);
    request->session_id = id;
    request->session_epoch = epoch;
    return request;
}

static enum kafka_error use_session(int32_t id, int32_t epoch)
{
    const struct fetch_response *response = call(1, API_FETCH, next_in_session(id, epoch));
    return (enum kafka_error)response->error_code;
}

static void ignore_reply(UNUSED void *arg, UNUSED const struct peer_reply *reply)
{
}

UNIT_TEST(an_idle_session_gives_up_its_slot_and_those_in_use_keep_theirs)
{
    begin(1, IDS(1), "min.insync.replicas=1\nmax.incremental.fetch.session.cache.slots=3\n");
    int32_t waiting = open_session(), busy = open_session(), idle = open_session();
    ck_assert(waiting && busy && idle && !open_session());
    struct fetch_request *long_poll = next_in_session(waiting, 1);
    long_poll->min_bytes = 1;
    long_poll->max_wait_ms = 2 * SESSION_IDLE_LIMIT_MS;
    struct line line = line_named(script.site, "consumer");
    process_enter(script.site->process);
    line_send(&line, 1, API_FETCH, long_poll, INT32_MAX, ignore_reply, NULL);

    for (int32_t epoch = 1; epoch <= 3; epoch++) {
        sim_run_for(script.sim, SESSION_IDLE_LIMIT_MS * 3 / 4);
        ck_assert_int_eq(use_session(busy, epoch), KAFKA_NONE);
    }
    ck_assert_int_eq(use_session(idle, 1), KAFKA_FETCH_SESSION_ID_NOT_FOUND);
    ck_assert_int_eq(use_session(waiting, 2), KAFKA_NONE);
    ck_assert(open_session() && !open_session());
    line_hang_up(&line);
    stop(1);
}

/* A request behind a follower's fetch makes the leader answer that at once. */
SCENARIO(no_request_starts_on_a_connection_that_the_reply_before_it_has_ended)
{
    begin(2, IDS(1, 2), "");
    int64_t end = offsets_on(1).end;
    struct fetch_request *request = fetch_from(end);
    request->replica_state.replica_id = 2;
    request->min_bytes = 1;
    request->max_wait_ms = LAG_MS;
    struct fetch_request_topic *topic = request->topics;
    struct fetch_request_partition each = topic->partitions[0];
    WIRE_ARRAY(&script.sim->arena, topic, partitions, fetch_request_partition, LISTED_PARTITIONS);
    WIRE_EACH (partition, topic, partitions)
        *partition = each;
    struct call *fetch = start_call(1, API_FETCH, request);
    HOLDS_FOR(100, !fetch->ended);

    /* No room for replies, without the alarm that would close the connection first. */
    broker(1)->broker->net.traffic.limit_bytes = 1 << 16;
    struct parcel parcel = parcel_new(script.cluster, 1);
    process_enter(script.site->process);
    line_send(&fetch->line, 1, API_PRODUCE,
              parcel_request(&parcel, &script.sim->arena, SLICE(TOPIC), 0, 1, 0), LAG_MS,
              ignore_reply, NULL);
    AWAIT(fetch->ended);
    ck_assert(!fetch->response && has_noted(1, "there is no memory for the reply to its Fetch"));
    ck_assert_int_eq(offsets_on(1).next, end);
}
