/* Keeps a connection on a SASL listener from all but logging in, until it has, and again once its
 * login has expired. It also holds the handlers of the two SASL requests. State thread only. */
#pragma once
#include "api/request.h"
#include "net/connection.h"

struct login_gate;

/* NULL on a listener without SASL. */
struct login_gate *login_gate_new(struct broker *broker, struct connection *connection);

/* Whether a refusal is sitting out its delay, during which no frame is to be taken. */
bool login_gate_is_shut(const struct login_gate *gate);

/* After a handshake of version 0, tokens come as bare frames. Returns whether this was one. */
bool login_gate_take_bare_token(struct login_gate *gate, struct slice frame);

/* If not, it rejects the connection. */
bool login_gate_admits(struct login_gate *gate, int16_t api_key);

/* As the connection closes. Accepts NULL. */
void login_gate_free(struct login_gate *gate);
