/* Every request's guard: what decides whether its principal may have it served. */
#pragma once
#include "api/request.h"

/* For what a client needs in order to log in. */
request_guard guard_anyone;

/* Closes the connection. */
request_guard guard_nobody;
