/* Every request handler. api/table.c says which key and versions each one serves. */
#pragma once
#include "api/request.h"

/* Finding the cluster. */

/* Records. */

/* Orders from the controller. */

/* Requests to the controller. */

/* Groups and producers. */

/* Settings and access. */
request_handler handle_describe_configs;
request_handler handle_alter_configs;
request_handler handle_incremental_alter_configs;
request_handler handle_describe_acls;
request_handler handle_create_acls;
request_handler handle_delete_acls;

/* Log directories. */
