#include "net/traffic.h"

#include <errno.h>

#include "net/connection.h"
#include "os/note.h"
#include "wire/messages.h"

enum {
    GROWTH_FACTOR = 4,
    ALWAYS_SENT_BYTES = 64 * 1024,
    SWEEP_INTERVAL_MS = 250,
    WATCH_MS = 1000,
    /* A client gives a request up after this long, so a slower one will never end. */
    REQUEST_PATIENCE_MS = 30 * 1000,
};

/* In eighths of the limit. Those in line hold at most EARNED, and with the slow and the largest
 * frame that comes to PRODUCE: so the head of the line always gets its turn. */
enum level {
    LEVEL_SLOW = 1,
    LEVEL_TRUSTED = 2,
    LEVEL_EARNED = 3,
    LEVEL_PRODUCE = 6,
    LEVEL_RELIEVED = 7,
    LEVEL_FULL = 8,
    LEVEL_LAST_REPLY = 10,
};

static size_t bytes_at(const struct traffic *traffic, enum level level)
{
    return traffic->limit_bytes / LEVEL_FULL * level;
}

static bool fits(const struct traffic *traffic, size_t more_bytes, enum level level)
{
    return traffic->used_bytes + more_bytes <= bytes_at(traffic, level);
}

static bool has_line(const struct traffic *traffic)
{
    return !list_empty(&traffic->waiting_others) || !list_empty(&traffic->waiting_producers);
}

size_t traffic_reply_room(const struct traffic *traffic)
{
    size_t last = bytes_at(traffic, LEVEL_LAST_REPLY);
    size_t room = last - min_size(traffic->used_bytes, last);
    return max_size(min_size(room, traffic_largest_frame(traffic)), ALWAYS_SENT_BYTES);
}

void traffic_charge(struct traffic *traffic, size_t bytes)
{
    traffic->used_bytes += bytes;
    if (traffic->used_bytes > traffic->alarm_bytes)
        task_yield(&traffic->relieve);
}

void traffic_refund(struct traffic *traffic, size_t bytes)
{
    INVARIANT(bytes <= traffic->used_bytes);
    traffic->used_bytes -= bytes;
    if (traffic->used_bytes < traffic->limit_bytes)
        traffic->alarm_bytes = traffic->limit_bytes;
    if (has_line(traffic))
        task_defer(&traffic->serve_line);
}

/* A probe's worth is part of what any connection costs. */
static size_t inbox_charge(const struct connection *connection)
{
    size_t bytes = inbox_own_bytes(&connection->inbox);
    return bytes > INBOX_PROBE_BYTES ? bytes : 0;
}

static void set_charge(struct connection *connection, size_t bytes)
{
    size_t before = connection->account.buffer_bytes;
    connection->account.buffer_bytes = bytes;
    if (bytes > before)
        traffic_charge(&connection->net->traffic, bytes - before);
    else if (bytes < before)
        traffic_refund(&connection->net->traffic, before - bytes);
}

static struct stream_holdings holdings_of(const struct connection *connection)
{
    return connection->stream ? stream_holdings(connection->stream) : (struct stream_holdings){0};
}

void traffic_settle(struct connection *connection)
{
    struct stream_holdings held = holdings_of(connection);
    set_charge(connection, inbox_charge(connection) + outbox_heap_bytes(&connection->outbox) +
                               held.input_bytes + held.output_bytes);
}

void traffic_join(struct connection *connection)
{
    list_append(&connection->net->traffic.connections, &connection->account.link);
}

void traffic_leave(struct connection *connection)
{
    list_remove(&connection->account.link);
    list_remove(&connection->account.line_link);
    set_charge(connection, 0);
}

/* Closing those who hold memory */

struct suspect {
    struct connection *connection;
    size_t bytes;
    double weight;
};

typedef VEC(struct suspect) suspects;

/* What it holds for as long as its client pleases. */
static size_t blame(const struct connection *connection)
{
    const struct traffic_account *account = &connection->account;
    bool is_held_back = account->wanted_bytes || account->awaits_broker;
    size_t input_bytes = inbox_charge(connection) + holdings_of(connection).input_bytes;
    return account->parked_bytes + account->buffer_bytes -
           (is_held_back ? min_size(input_bytes, account->buffer_bytes) : 0);
}

/* The heaviest first, and brokers last. */
static int compare_suspects(const void *left, const void *right)
{
    const struct suspect *a = left, *b = right;
    if (a->connection->is_broker != b->connection->is_broker)
        return a->connection->is_broker ? 1 : -1;
    if (a->weight != b->weight)
        return a->weight > b->weight ? -1 : 1;
    return a->connection->number < b->connection->number ? -1 : 1;
}

static void shed(struct connection *connection, size_t bytes)
{
    if (connection->stream)
        limit_refuse(connection->net->os, LIMIT_TRAFFIC_MEMORY,
                     "closing the connection from %s: it holds %zu bytes that other clients need; "
                     "make it send and read faster, or raise odradek.memory.budget.bytes",
                     stream_peer_host(connection->stream), bytes);
    connection_abort(connection);
    connection_destroy(connection);
}

static void shed_heaviest(suspects *all, size_t wanted_bytes)
{
    if (wanted_bytes && all->count)
        qsort(all->items, all->count, sizeof *all->items, compare_suspects);
    for (size_t i = 0, freed = 0; i < all->count && freed < wanted_bytes; i++) {
        freed += all->items[i].bytes;
        shed(all->items[i].connection, all->items[i].bytes);
    }
    VEC_FREE(all);
}

static void shed_excess(struct traffic *traffic)
{
    suspects all = {0};
    LIST_EACH (connection, &traffic->connections, struct connection, account.link) {
        size_t bytes = blame(connection);
        double still_ms = (double)(traffic->os->now_ms - connection->last_active_ms + 1);
        if (bytes > INBOX_PROBE_BYTES)
            VEC_PUSH(&all, (struct suspect){connection, bytes, (double)bytes * still_ms});
    }
    shed_heaviest(&all, traffic->used_bytes - bytes_at(traffic, LEVEL_RELIEVED));
}

/* Runs a turn after the alarm, so that every reply has had its chance to leave. */
static void relieve(void *arg)
{
    struct traffic *traffic = arg;
    if (!fits(traffic, 0, LEVEL_FULL))
        shed_excess(traffic);
    /* What could not be shed will end by itself, and must not stop requests meanwhile. */
    traffic->alarm_bytes =
        max_size(traffic->limit_bytes, traffic->used_bytes + bytes_at(traffic, LEVEL_SLOW) / 2);
    for (struct connection *connection;
         (connection = LIST_POP(&traffic->paused, struct connection, account.line_link));)
        task_defer(&connection->service);
}

static bool is_slow(struct traffic_account *account, size_t bytes, int64_t now_ms)
{
    int64_t watched_ms = now_ms - account->watched_since_ms;
    if (bytes && account->watched_since_ms) {
        if (watched_ms < WATCH_MS)
            return false;
        if (account->moved_bytes * REQUEST_PATIENCE_MS / (size_t)watched_ms < bytes)
            return true;
    }
    account->watched_since_ms = bytes ? now_ms : 0;
    account->moved_bytes = 0;
    return false;
}

static void shed_slow(struct traffic *traffic)
{
    suspects all = {0};
    size_t total = 0;
    LIST_EACH (connection, &traffic->connections, struct connection, account.link) {
        size_t bytes = blame(connection);
        if (!is_slow(&connection->account, bytes, traffic->os->now_ms))
            continue;
        total += bytes;
        VEC_PUSH(&all, (struct suspect){connection, bytes, (double)bytes});
    }
    shed_heaviest(&all, total - min_size(total, bytes_at(traffic, LEVEL_SLOW)));
}

/* A socket that is not read does not tell that its client has gone. */
static void shed_abandoned(struct traffic *traffic, struct list *line)
{
    LIST_EACH (connection, line, struct connection, account.line_link)
        if (traffic->os->now_ms - connection->account.waiting_since_ms > REQUEST_PATIENCE_MS)
            shed(connection, connection->account.buffer_bytes);
}

static void sweep(void *arg)
{
    struct traffic *traffic = arg;
    shed_slow(traffic);
    shed_abandoned(traffic, &traffic->waiting_others);
    shed_abandoned(traffic, &traffic->waiting_producers);
    if (!has_line(traffic))
        return;
    task_defer(&traffic->serve_line);
    timer_start(&traffic->sweep, SWEEP_INTERVAL_MS);
}

/* Giving memory out */

bool traffic_may_start(struct connection *connection)
{
    struct traffic *traffic = &connection->net->traffic;
    if (traffic->used_bytes <= traffic->alarm_bytes)
        return true;
    list_append(&traffic->paused, &connection->account.line_link);
    task_yield(&traffic->relieve);
    return false;
}

static void serve(struct traffic *traffic, struct list *line, enum level level)
{
    LIST_EACH (connection, line, struct connection, account.line_link) {
        struct traffic_account *account = &connection->account;
        if (!fits(traffic, account->wanted_bytes - inbox_charge(connection), level))
            return;
        list_remove(&account->line_link);
        inbox_reserve(&connection->inbox, account->wanted_bytes);
        account->wanted_bytes = 0;
        account->watched_since_ms = 0;
        traffic_settle(connection);
        task_defer(&connection->service);
    }
}

static void serve_line(void *arg)
{
    struct traffic *traffic = arg;
    serve(traffic, &traffic->waiting_others, LEVEL_FULL);
    serve(traffic, &traffic->waiting_producers, LEVEL_PRODUCE);
}

/* The smallest go first, so that a few huge claims cannot hold up everyone behind them. */
static void wait_in_line(struct traffic *traffic, struct connection *connection)
{
    struct traffic_account *account = &connection->account;
    account->wanted_bytes = inbox_frame_room(&connection->inbox);
    account->waiting_since_ms = traffic->os->now_ms;
    struct list *line = inbox_next_api_key(&connection->inbox) == API_PRODUCE
                            ? &traffic->waiting_producers
                            : &traffic->waiting_others;
    struct list *successor = line;
    while (successor->previous != line &&
           CONTAINER_OF(successor->previous, struct traffic_account, line_link)->wanted_bytes >
               account->wanted_bytes)
        successor = successor->previous;
    list_append(successor, &account->line_link);
    task_defer(&traffic->serve_line);
}

static ssize_t receive_frugally(struct traffic *traffic, struct connection *connection)
{
    struct inbox *inbox = &connection->inbox;
    if (!timer_running(&traffic->sweep))
        timer_start(&traffic->sweep, SWEEP_INTERVAL_MS);
    if (inbox_has_room(inbox))
        return inbox_fill(inbox, connection->stream);

    size_t capacity = INBOX_PROBE_BYTES;
    if (inbox_held(inbox) >= INBOX_PROBE_BYTES) {
        capacity = min_size(inbox_frame_room(inbox), inbox_held(inbox) * GROWTH_FACTOR);
        if (!fits(traffic, capacity, LEVEL_EARNED)) {
            wait_in_line(traffic, connection);
            return -EAGAIN;
        }
    }
    inbox_reserve(inbox, capacity);
    return inbox_fill(inbox, connection->stream);
}

ssize_t traffic_receive(struct connection *connection)
{
    struct traffic *traffic = &connection->net->traffic;
    return fits(traffic, inbox_next_growth(&connection->inbox), LEVEL_TRUSTED)
               ? inbox_receive(&connection->inbox, connection->net, connection->stream)
               : receive_frugally(traffic, connection);
}

void traffic_set_limit(struct traffic *traffic, size_t limit_bytes)
{
    traffic->limit_bytes = traffic->alarm_bytes = limit_bytes;
}

void traffic_init(struct traffic *traffic, struct os *os)
{
    *traffic = (struct traffic){.os = os};
    list_init(&traffic->connections);
    list_init(&traffic->paused);
    list_init(&traffic->waiting_others);
    list_init(&traffic->waiting_producers);
    task_init(&traffic->relieve, os, relieve, traffic);
    task_init(&traffic->serve_line, os, serve_line, traffic);
    timer_init(&traffic->sweep, os, sweep, traffic);
}

void traffic_destroy(struct traffic *traffic)
{
    INVARIANT(!traffic->used_bytes);
    task_cancel(&traffic->relieve);
    task_cancel(&traffic->serve_line);
    timer_stop(&traffic->sweep);
}
