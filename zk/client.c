/* The succession of sessions, and who hears of what. */
#include <inttypes.h>

#include "os/note.h"
#include "zk/client_internal.h"

enum {
    REOPEN_PAUSE_MS = 1000,
    /* A reconnect sets all watches again in one request. Beyond this it never succeeds. */
    WATCHES_MAX_BYTES = ZK_REQUEST_MAX_BYTES - 64,
};

enum audience {
    GATEKEEPERS = 1,
    ORDINARY_SCOPES = 2,
};

struct leftover {
    struct zk_client *client;
    struct zk_session *session;
    struct list link;
};

/* Goes by numbers, since a callback may close any scope. */
static struct zk_scope *scope_after(struct zk_client *client, uint64_t number, uint64_t last)
{
    LIST_EACH (scope, &client->scopes, struct zk_scope, link) {
        if (scope->number > number)
            return scope->number <= last ? scope : NULL;
    }
    return NULL;
}

static void announce(struct zk_client *client, unsigned audience, enum zk_event event)
{
    uint64_t number = 0, last = client->scopes_opened;
    for (struct zk_scope *scope; (scope = scope_after(client, number, last));) {
        number = scope->number;
        if (scope->observer.on_event &&
            audience & (scope->gatekeeper ? GATEKEEPERS : ORDINARY_SCOPES))
            scope->observer.on_event(scope->observer.arg, event);
    }
}

static unsigned in_session(const struct zk_client *client)
{
    return GATEKEEPERS | (client->admitted ? ORDINARY_SCOPES : 0U);
}

static void node_changed(void *arg, enum zk_change change, const char *whole_path)
{
    struct zk_client *client = arg;
    if (!watch_set_fire(&client->watches, change, whole_path))
        return;
    const char *path = whole_path + strlen(client->options.chroot);
    uint64_t number = 0, last = client->scopes_opened;
    for (struct zk_scope *scope; (scope = scope_after(client, number, last));) {
        number = scope->number;
        if (watch_set_fire(&scope->watches, change, whole_path) && scope->observer.on_change)
            scope->observer.on_change(scope->observer.arg, change, *path ? path : "/");
    }
}

static void session_closed(void *arg)
{
    struct zk_client *client = arg;
    if (--client->sessions_closing == 0 && client->closing)
        task_defer(&client->free_task);
}

static void close_session(struct zk_client *client, struct zk_session *session)
{
    client->sessions_closing++;
    zk_session_close(session, session_closed, client);
}

static void session_ended(struct zk_client *client)
{
    unsigned audience = client->credentials.session_id ? in_session(client) : 0;
    struct list calls;
    zk_calls_detach(client, &calls);
    close_session(client, client->session);
    client->session = NULL;
    client->credentials = (struct zk_credentials){0};
    client->connected = client->admitted = false;
    watch_set_clear(&client->watches);
    LIST_EACH (scope, &client->scopes, struct zk_scope, link)
        watch_set_clear(&scope->watches);
    timer_stop(&client->silence_timer);
    timer_start(&client->reopen_timer, audience & ORDINARY_SCOPES ? 0 : REOPEN_PAUSE_MS);

    announce(client, audience, ZK_EXPIRED);
    zk_calls_fail(&calls);
}

static void session_connected(struct zk_client *client)
{
    client->connected = true;
    timer_stop(&client->silence_timer);
    task_defer(&client->send_task);
    if (client->credentials.session_id) {
        announce(client, in_session(client), ZK_RECONNECTED);
        return;
    }
    client->sessions++;
    client->credentials = zk_session_credentials(client->session);
    client->timeout_ms = zk_session_timeout_ms(client->session);
    announce(client, GATEKEEPERS, ZK_NEW_SESSION);
    if (!client->options.gated)
        zk_client_admit(client);
}

static void session_disconnected(struct zk_client *client)
{
    client->connected = false;
    /* It holds nothing, and may have been with servers whose zxids the right ones would refuse. */
    if (!client->admitted) {
        session_ended(client);
        return;
    }
    if (client->watches.wire_bytes > WATCHES_MAX_BYTES) {
        note_warn(client->os,
                  "ZooKeeper session 0x%" PRIx64
                  " has too many watches to be resumed; replacing it",
                  (uint64_t)client->credentials.session_id);
        zk_client_end_session(client, client->credentials);
        session_ended(client);
        return;
    }
    timer_start(&client->silence_timer, client->timeout_ms);
    announce(client, in_session(client), ZK_DISCONNECTED);
}

static void session_event(void *arg, enum zk_session_event event)
{
    if (event == ZK_SESSION_CONNECTED)
        session_connected(arg);
    else if (event == ZK_SESSION_DISCONNECTED)
        session_disconnected(arg);
    else
        session_ended(arg);
}

static void fell_silent(void *arg)
{
    struct zk_client *client = arg;
    announce(client, in_session(client), ZK_SILENT);
}

static struct zk_session_options session_options(const struct zk_client *client, void *arg)
{
    return (struct zk_session_options){.servers = client->options.servers,
                                       .timeout_ms = client->options.timeout_ms,
                                       .logins = client->options.access.logins,
                                       .arg = arg};
}

static void open_session(void *arg)
{
    struct zk_client *client = arg;
    struct zk_session_options options = session_options(client, client);
    options.on_event = session_event;
    options.on_change = node_changed;
    client->session = zk_session_open(client->os, &options);
}

/* Whether it was resumed or had expired, closing it is all that is left to do. */
static void leftover_close(void *arg, UNUSED enum zk_session_event event)
{
    struct leftover *leftover = arg;
    close_session(leftover->client, leftover->session);
    list_remove(&leftover->link);
    free(leftover);
}

void zk_client_end_session(struct zk_client *client, struct zk_credentials credentials)
{
    struct leftover *leftover = NEW(struct leftover);
    struct zk_session_options options = session_options(client, leftover);
    options.resume = &credentials;
    options.on_event = leftover_close;
    leftover->client = client;
    leftover->session = zk_session_open(client->os, &options);
    list_append(&client->leftovers, &leftover->link);
}

static void client_free(void *arg)
{
    struct zk_client *client = arg;
    task_cancel(&client->send_task);
    watch_set_clear(&client->watches);
    if (client->closed)
        client->closed(client->closed_arg);
    free(client);
}

struct zk_client *zk_client_new(struct os *os, const struct zk_client_options *options)
{
    struct zk_client *client = NEW(struct zk_client);
    client->os = os;
    client->options = *options;
    client->timeout_ms = options->timeout_ms;
    timer_init(&client->reopen_timer, os, open_session, client);
    timer_init(&client->silence_timer, os, fell_silent, client);
    task_init(&client->free_task, os, client_free, client);
    list_init(&client->scopes);
    list_init(&client->leftovers);
    zk_calls_init(client);
    open_session(client);
    return client;
}

void zk_client_admit(struct zk_client *client)
{
    if (client->admitted || !client->credentials.session_id)
        return;
    client->admitted = true;
    list_splice(&client->waiting, &client->unadmitted);
    task_defer(&client->send_task);
    announce(client, ORDINARY_SCOPES, ZK_NEW_SESSION);
}

struct zk_credentials zk_client_credentials(const struct zk_client *client)
{
    return client->credentials;
}

int32_t zk_client_timeout_ms(const struct zk_client *client)
{
    return client->timeout_ms;
}

struct zk_health zk_client_health(const struct zk_client *client)
{
    return (struct zk_health){client->connected, client->sessions, &client->latency};
}

void zk_client_close(struct zk_client *client, os_cb *closed, void *arg)
{
    INVARIANT(list_empty(&client->scopes));
    client->closing = true;
    client->closed = closed;
    client->closed_arg = arg;
    client->connected = false;
    timer_stop(&client->reopen_timer);
    timer_stop(&client->silence_timer);

    struct list calls;
    zk_calls_detach(client, &calls);
    zk_calls_fail(&calls);
    if (client->session)
        close_session(client, client->session);
    LIST_EACH (leftover, &client->leftovers, struct leftover, link)
        leftover_close(leftover, ZK_SESSION_EXPIRED);
    if (!client->sessions_closing)
        task_defer(&client->free_task);
}

struct zk_scope *zk_scope_open(struct zk_client *client, struct zk_observer observer)
{
    struct zk_scope *scope = NEW(struct zk_scope);
    scope->client = client;
    scope->observer = observer;
    scope->number = ++client->scopes_opened;
    list_init(&scope->calls);
    list_append(&client->scopes, &scope->link);
    return scope;
}

struct zk_scope *zk_scope_open_gatekeeper(struct zk_client *client, struct zk_observer observer)
{
    struct zk_scope *scope = zk_scope_open(client, observer);
    scope->gatekeeper = true;
    return scope;
}

void zk_scope_close(struct zk_scope *scope)
{
    if (!scope)
        return;
    list_remove(&scope->link);
    zk_calls_abandon(scope);
    watch_set_clear(&scope->watches);
    free(scope);
}

int64_t zk_session_id(const struct zk_scope *scope)
{
    const struct zk_client *client = scope->client;
    return scope->gatekeeper || client->admitted ? client->credentials.session_id : 0;
}

bool zk_is_connected(const struct zk_client *client)
{
    return client->connected;
}
