/* Every request handler. api/table.c says which key and versions each one serves. */
#pragma once
#include "api/request.h"

/* Finding the cluster. */

/* Records. */

/* Orders from the controller. */

/* Requests to the controller. */

/* Groups and producers. */

/* Settings and access. */

/* Log directories. */
