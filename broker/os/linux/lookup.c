#include "os/linux/lookup.h"

#include <arpa/inet.h>
#include <netdb.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "os/linux/world.h"
#include "os/socket.h"

/* Lookups of one name share a query this young. That bounds the threads, yet one lost packet does
 * not keep everyone from a host that has come back. */
enum {
    QUERY_SHARED_MS = 500
};

struct query {
    atomic_int owners; /* The loop and the thread. */
    atomic_bool answered;
    char *host;
    int answered_fd;
    struct addresses found;

    /* State thread only. */
    int64_t started_ms;
    struct watch watch;
    struct list lookups;
    struct list link;
};

void address_set_port(union address *address, int port)
{
    if (address->any.sa_family == AF_INET)
        address->v4.sin_port = htons((uint16_t)port);
    else
        address->v6.sin6_port = htons((uint16_t)port);
}

int address_port(const union address *address)
{
    return ntohs(address->any.sa_family == AF_INET ? address->v4.sin_port : address->v6.sin6_port);
}

struct address_text address_format(const union address *address)
{
    int family = address->any.sa_family;
    const void *bytes = &address->v6.sin6_addr;
    if (family == AF_INET) {
        bytes = &address->v4.sin_addr;
    } else if (IN6_IS_ADDR_V4MAPPED(&address->v6.sin6_addr)) {
        family = AF_INET;
        bytes = &address->v6.sin6_addr.s6_addr32[3];
    }
    struct address_text formatted;
    INVARIANT(inet_ntop(family, bytes, formatted.text, sizeof formatted.text));
    return formatted;
}

static void collect(const struct addrinfo *list, int family, struct addresses *found)
{
    for (; list && found->count < COUNT_OF(found->items); list = list->ai_next) {
        if (list->ai_family == family)
            memcpy(&found->items[found->count++], list->ai_addr, list->ai_addrlen);
    }
}

static void resolve(const char *host, int flags, struct addresses *found)
{
    *found = (struct addresses){0};
    struct addrinfo hints = {.ai_flags = flags, .ai_socktype = SOCK_STREAM}, *list;
    int failure = getaddrinfo(host, NULL, &hints, &list);
    found->no_such_name = failure == EAI_NONAME && !(flags & AI_NUMERICHOST);
    if (failure)
        return;
    collect(list, AF_INET, found);
    collect(list, AF_INET6, found);
    freeaddrinfo(list);
}

void lookup_now(const char *host, struct addresses *found)
{
    resolve(host, 0, found);
}

static void query_free(struct query *query)
{
    if (query->answered_fd >= 0)
        close(query->answered_fd);
    free(query->host);
    free(query);
}

static void query_release(struct query *query)
{
    if (atomic_fetch_sub(&query->owners, 1) == 1)
        query_free(query);
}

static void *run_query(void *arg)
{
    struct query *query = arg;
    lookup_now(query->host, &query->found);
    atomic_store(&query->answered, true);
    INVARIANT(eventfd_write(query->answered_fd, 1) == 0);
    query_release(query);
    return NULL;
}

static void query_answered(void *arg, UNUSED unsigned states)
{
    struct query *query = arg;
    INVARIANT(atomic_load(&query->answered));
    watch_stop(&query->watch);
    list_remove(&query->link);
    for (struct lookup *lookup; (lookup = LIST_POP(&query->lookups, struct lookup, link));)
        lookup->done(lookup->arg, &query->found);
    query_release(query);
}

static struct query *query_start(struct os *os, const char *host)
{
    struct query *query = NEW(struct query);
    atomic_init(&query->owners, 2);
    query->host = xstrdup(host);
    query->started_ms = os->now_ms;
    query->answered_fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
    list_init(&query->lookups);
    watch_init(&query->watch, os, query_answered, query);

    pthread_t thread;
    if (query->answered_fd < 0 ||
        watch_start(&query->watch, query->answered_fd, SOCKET_READABLE) != 0 ||
        thread_start(&thread, "lookup", run_query, query) != 0) {
        watch_stop(&query->watch);
        query_free(query);
        return NULL;
    }
    INVARIANT(pthread_detach(thread) == 0);
    list_append(&loop_of(os)->queries, &query->link);
    return query;
}

static struct query *query_for(struct os *os, const char *host)
{
    LIST_EACH (query, &loop_of(os)->queries, struct query, link) {
        if (os->now_ms - query->started_ms < QUERY_SHARED_MS && strcmp(query->host, host) == 0)
            return query;
    }
    return query_start(os, host);
}

void lookup_start(struct lookup *lookup, struct os *os, const char *host, lookup_cb *done,
                  void *arg)
{
    *lookup = (struct lookup){.done = done, .arg = arg};
    struct addresses numeric;
    resolve(host, AI_NUMERICHOST, &numeric);
    struct query *query = numeric.count ? NULL : query_for(os, host);
    if (query)
        list_append(&query->lookups, &lookup->link);
    else
        done(arg, &numeric);
}

void lookup_cancel(struct lookup *lookup)
{
    list_remove(&lookup->link);
}

void lookups_abandon(struct os *os)
{
    for (struct query *query; (query = LIST_POP(&loop_of(os)->queries, struct query, link));) {
        watch_stop(&query->watch);
        query_release(query);
    }
}
