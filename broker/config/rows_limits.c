/* The settings that keep clients from using a broker up. docs/limits.md explains them. */
#include "config/budget.h"
#include "config/connection_limits.h"
#include "config/rows.h"

static bool is_budget(struct slice text)
{
    int64_t bytes;
    return slice_to_i64(text, &bytes) && (bytes == -1 || bytes >= LEAST_BUDGET_BYTES);
}

static const struct setting limits[] = {
    {.name = "odradek.memory.budget.bytes",
     BROKER_FIELD(LONG, odradek_memory_budget_bytes),
     .default_text = "-1",
     .accepts = is_budget,
     .allowed = "-1, or at least 67108864",
     .doc = "The memory from which the broker derives its limits. With -1 it is the container's "
            "limit, or else half of the machine's."},
    {.name = "odradek.max.partitions",
     BROKER_FIELD(INT, odradek_max_partitions),
     .default_text = "-1",
     AT_LEAST(-1),
     .dynamic = true,
     .doc = "The most partitions in the cluster. With -1 it follows the memory budget."},
    {.name = "odradek.login.timeout.ms",
     BROKER_FIELD(LONG, odradek_login_timeout_ms),
     .default_text = "30000",
     AT_LEAST(1),
     .doc = "How long a connection with TLS or SASL may take to log in and send a request."},
    {.name = "sasl.server.max.receive.size",
     BROKER_FIELD(INT, sasl_server_max_receive_size),
     .default_text = "524288",
     AT_LEAST(1),
     .doc = "The largest request before a SASL login."},
    {.name = "max.connections",
     BROKER_FIELD(INT, max_connections),
     .default_text = INT_LIMIT,
     AT_LEAST(0),
     .dynamic = true,
     .per_listener = true,
     .doc = "The most client connections at once, if memory and descriptors allow so many."},
    {.name = "max.connections.per.ip",
     BROKER_FIELD(INT, max_connections_per_ip),
     .default_text = INT_LIMIT,
     AT_LEAST(0),
     .dynamic = true,
     .doc = "The most connections from one address."},
    {.name = "max.connections.per.ip.overrides",
     .type = SETTING_STRING,
     .default_text = "",
     .accepts = address_limits_valid,
     .allowed = "a list of ADDRESS:COUNT, with numeric addresses",
     .dynamic = true,
     .doc = "The addresses that have another limit than max.connections.per.ip."},
    {.name = "max.connection.creation.rate",
     BROKER_FIELD(INT, max_connection_creation_rate),
     .default_text = INT_LIMIT,
     AT_LEAST(0),
     .dynamic = true,
     .per_listener = true,
     .doc = "How many connections are accepted in a second. The rest wait."},
    {.name = "queued.max.request.bytes",
     BROKER_FIELD(LONG, queued_max_request_bytes),
     .default_text = "-1",
     .doc = "The memory that unanswered Produce requests may hold, up to a sixteenth of the "
            "budget. With -1 it is also at most 128 MiB."},
};

const struct setting_section limit_sections[] = {
    SECTION("Limits", limits),
    {0},
};
