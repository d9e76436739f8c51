/* The listeners, and the connections accepted on them. State thread only. */
#pragma once
#include "net/connection.h"
#include "wire/base/problem.h"

struct broker_config;
struct server;

/* Must set the connection's handler. */
typedef void server_accepted_cb(void *arg, struct connection *connection);

/* Binds every listener, and writes the ports that the kernel chose into config. Clients queue up
 * until server_accept(). Returns NULL with the reason. */
struct server *server_open(struct net *net, struct broker_config *config, struct problem *problem);

void server_accept(struct server *server, server_accepted_cb *accepted, void *arg);

/* Call before a truncation. sendfile lends pages, not bytes, so what was sent earlier could arrive
 * as what is written later. This resets the connections at risk: those of followers, and those of
 * consumers too if committed records are about to go. */
void server_revoke_file_ranges(struct server *server, bool committed_too);

/* Closes the listeners and every connection. Accepts NULL. */
void server_close(struct server *server);
