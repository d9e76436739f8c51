#include "api/throttle.h"

#include "api/guards.h"
#include "api/table.h"
#include "auth/quotas.h"
#include "os/histogram.h"
#include "wire/descriptor.h"

struct throttle {
    struct broker *broker;
    struct connection *connection;
    struct buf client_id;     /* Of the latest request. */
    int64_t working_since_us; /* 0 while it is not. */
    bool is_broker;
    struct timer mute;
};

static bool find(struct throttle *throttle, enum quota_kind kind, struct quota *quota)
{
    struct slice user = connection_principal(throttle->connection);
    slice_split(&user, ':', &(struct slice){0});
    return quota_find(throttle->broker->quotas, kind, user, buf_slice(&throttle->client_id), quota);
}

static int64_t muted_ms(const struct throttle *throttle)
{
    if (!timer_running(&throttle->mute))
        return 0;
    return max_i64(throttle->mute.deadline_ms - throttle->broker->os->now_ms, 0);
}

static void mute(struct throttle *throttle, const struct quota *quota, int64_t pause_ms)
{
    int64_t longer_ms = pause_ms - muted_ms(throttle);
    if (longer_ms <= 0)
        return;
    *quota->throttled_ms += longer_ms;
    timer_start(&throttle->mute, pause_ms);
    connection_set_muted(throttle->connection, true);
}

static void unmute(void *arg)
{
    struct throttle *throttle = arg;
    connection_set_muted(throttle->connection, false);
}

void throttle_begin_request(struct throttle *throttle, const struct request *request,
                            size_t body_bytes)
{
    throttle->client_id.len = 0;
    buf_append(&throttle->client_id, request->client_id.data, request->client_id.len);
    throttle->working_since_us = request->started_us;

    struct quota quota;
    int64_t now_ms = throttle->broker->os->now_ms;
    if (request->api->key == API_PRODUCE && find(throttle, QUOTA_PRODUCE, &quota)) {
        meter_add(quota.meter, quota.rule, now_ms, (double)body_bytes);
        mute(throttle, &quota, meter_pause_ms(quota.meter, quota.rule, now_ms, 0));
    }
}

void throttle_admit(struct throttle *throttle, const struct request *request)
{
    throttle->is_broker |= request_is_between_brokers(request);
}

/* Charges the work so far, and goes on counting. False if there is no quota on it. */
static bool charge_time(struct throttle *throttle, struct quota *quota)
{
    if (throttle->is_broker || !find(throttle, QUOTA_REQUEST_TIME, quota))
        return false;
    struct os *os = throttle->broker->os;
    int64_t now_us = os_now_us(os);
    if (throttle->working_since_us)
        meter_add(quota->meter, quota->rule, os->now_ms,
                  (double)(now_us - throttle->working_since_us));
    throttle->working_since_us = now_us;
    return true;
}

/* Not every response has the field. */
static void put_throttle_time(struct request *request, int32_t throttle_ms)
{
    const struct wire_type *type = wire_api_find(request->api->key)->response;
    for (size_t i = 0; i < type->field_count; i++)
        if (strcmp(type->fields[i].name, "throttle_time_ms") == 0)
            *(int32_t *)((char *)request->response + type->fields[i].offset) = throttle_ms;
}

void throttle_begin_reply(struct throttle *throttle, struct request *request)
{
    struct quota quota;
    /* One slow request must not silence a client for long, so a pause is a window at most. */
    if (charge_time(throttle, &quota))
        mute(throttle, &quota,
             min_i64(meter_pause_ms(quota.meter, quota.rule, throttle->broker->os->now_ms, 0),
                     quota.rule.window_ms));
    if (muted_ms(throttle))
        put_throttle_time(request, (int32_t)muted_ms(throttle));
}

void throttle_end_work(struct throttle *throttle)
{
    if (throttle->working_since_us)
        charge_time(throttle, &(struct quota){0});
    throttle->working_since_us = 0;
}

size_t throttle_fetch_limit(struct throttle *throttle)
{
    struct quota quota;
    if (!find(throttle, QUOTA_FETCH, &quota) || meter_burst(quota.rule) > INT32_MAX)
        return INT32_MAX;
    return (size_t)meter_burst(quota.rule);
}

bool throttle_allows_fetch(struct throttle *throttle, size_t bytes)
{
    struct quota quota;
    if (!find(throttle, QUOTA_FETCH, &quota))
        return true;
    int64_t now_ms = throttle->broker->os->now_ms;
    int32_t pause_ms = meter_pause_ms(quota.meter, quota.rule, now_ms, (double)bytes);
    mute(throttle, &quota, pause_ms);
    /* A batch that no wait could make room for is sent, and paid for afterwards. */
    bool is_oversized = (double)bytes > meter_burst(quota.rule);
    if (is_oversized ? meter_pause_ms(quota.meter, quota.rule, now_ms, 0) : pause_ms)
        return false;
    meter_add(quota.meter, quota.rule, now_ms, (double)bytes);
    return true;
}

struct throttle *throttle_new(struct broker *broker, struct connection *connection)
{
    struct throttle *throttle = NEW(struct throttle);
    throttle->broker = broker;
    throttle->connection = connection;
    timer_init(&throttle->mute, broker->os, unmute, throttle);
    return throttle;
}

void throttle_free(struct throttle *throttle)
{
    if (!throttle)
        return;
    timer_stop(&throttle->mute);
    buf_free(&throttle->client_id);
    free(throttle);
}
