/* Which ZooKeeper server to try next, and when. Apache's client would resolve names on the calling
 * thread, and skips half of a list of even length, so it is only ever given one numeric address. */
#pragma once
#include "os/os.h"

struct servers;

/* address is like 127.0.0.1:2181, or NULL if the server's name did not resolve. */
typedef void servers_chosen_cb(void *arg, const char *address);

/* list is host:port,host:port. */
struct servers *servers_new(struct os *os, const char *list, servers_chosen_cb *chosen, void *arg);

/* chosen runs once, never inside this call. Each round through the list waits longer. */
void servers_choose_next(struct servers *servers);
void servers_reset_backoff(struct servers *servers);

/* The last one chosen, as the list spells it. */
const char *servers_current(const struct servers *servers);

void servers_free(struct servers *servers);
