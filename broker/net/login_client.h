/* Logs in to a broker as net->login. Its user carries the requests and the responses.
 * State thread only. */
#pragma once
#include "net/net.h"
#include "wire/base/problem.h"

struct login_client;

/* The response goes to login_client_hear(). One request is outstanding at a time. */
typedef void login_send_cb(void *arg, int16_t api_key, int16_t version, const void *body);

/* Sends the first request inside this call. */
struct login_client *login_client_start(struct net *net, login_send_cb *send, void *arg);

/* Returns -EINPROGRESS, -EACCES with the problem, or 0 with how long the login lasts, which is 0
 * for ever. */
int login_client_hear(struct login_client *client, const void *response, int64_t *lifetime_ms,
                      struct problem *problem);

/* Sends nothing further. Accepts NULL. */
void login_client_free(struct login_client *client);
