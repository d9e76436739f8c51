/* Decodes a request and encodes its reply, within the memory that one request may have. What does
 * not fit closes the connection, with a note. State thread only. */
#pragma once
#include "api/request.h"
#include "net/connection.h"

/* Sets body and response, and tells how much memory to expect it to hold. */
bool request_decode(struct request *request, struct connection *connection, struct slice body,
                    size_t *held_bytes);

void request_encode(const struct request *request, struct connection *connection,
                    struct chain *out);
