#include "api/fetch_session.h"
#include "config/budget.h"
#include "group/shard.h"
#include "log/store.h"
#include "metrics/report.h"
#include "net/door.h"
#include "txn/shard.h"

static void report_refusals(struct page *page, const struct os *os)
{
    static const char *const names[LIMIT_COUNT] = {
        [LIMIT_CONNECTIONS] = "connections",
        [LIMIT_CONNECTIONS_PER_ADDRESS] = "connections_per_address",
        [LIMIT_CONNECTION_RATE] = "connection_rate",
        [LIMIT_IDLE_TIME] = "idle_time",
        [LIMIT_LOGIN_TIME] = "login_time",
        [LIMIT_REQUEST_SIZE] = "request_size",
        [LIMIT_ARRAY_LENGTH] = "array_length",
        [LIMIT_REPLY_SIZE] = "reply_size",
        [LIMIT_DECOMPRESSED_SIZE] = "decompressed_size",
        [LIMIT_TRAFFIC_MEMORY] = "traffic_memory",
        [LIMIT_PARTITIONS] = "partitions",
        [LIMIT_GROUPS] = "groups",
        [LIMIT_MEMBERS] = "members",
        [LIMIT_TRANSACTIONAL_IDS] = "transactional_ids",
        [LIMIT_PRODUCER_IDS] = "producer_ids",
        [LIMIT_FETCH_SESSIONS] = "fetch_sessions",
        [LIMIT_LOG_LINES] = "log_lines",
    };
    page_family(page, "odradek_limit_refusals_total", "Times that a limit held a client back.");
    for (size_t limit = 0; limit < LIMIT_COUNT; limit++) {
        page_label(page, "limit", slice_from(names[limit]));
        page_sample(page, (int64_t)os->limit_refusals[limit]);
    }
}

static void report_shares(struct page *page, const struct broker *broker)
{
    const struct {
        const char *name;
        enum share share;
        size_t used_bytes;
    } shares[] = {
        {"traffic", SHARE_TRAFFIC, broker->net.traffic.used_bytes},
        {"connections", SHARE_CONNECTIONS, broker->net.door->used_bytes},
        {"groups", SHARE_GROUPS, allotment_used_bytes(&broker->groups->allotment)},
        {"producers", SHARE_PRODUCERS, store_producer_bytes(broker->store)},
        {"transactions", SHARE_TRANSACTIONS, allotment_used_bytes(&broker->txns->allotment)},
        {"fetch_sessions", SHARE_FETCH_SESSIONS, fetch_sessions_bytes(broker->fetch_sessions)},
    };
    page_family(page, "odradek_memory_share_bytes", "A part of the memory budget.");
    for (size_t i = 0; i < COUNT_OF(shares); i++) {
        page_label(page, "share", slice_from(shares[i].name));
        page_sample(page, (int64_t)budget_share(broker->config, shares[i].share));
    }
    page_family(page, "odradek_memory_used_bytes", "How much of that part is in use.");
    for (size_t i = 0; i < COUNT_OF(shares); i++) {
        page_label(page, "share", slice_from(shares[i].name));
        page_sample(page, (int64_t)shares[i].used_bytes);
    }
}

void report_limits(struct page *page, const struct broker *broker)
{
    page_single(page, "odradek_connections", "Accepted connections that are open.",
                broker->net.door->occupancy.connections);
    page_single(page, "odradek_memory_budget_bytes", "The memory from which the limits follow.",
                (int64_t)budget_bytes(broker->config));
    report_shares(page, broker);
    report_refusals(page, broker->os);
}
