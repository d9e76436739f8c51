/* The requests that this broker serves. The same rows drive dispatch and ApiVersions. */
#pragma once
#include "api/request.h"

/* Every key in Kafka 3.9 is below this. */
enum {
    API_KEY_LIMIT = 88
};

struct api {
    int16_t key;
    int16_t max_version; /* Every version from 0 works. */
    request_handler *handle;
    request_guard *guard;
};

/* NULL if it is not served. */
const struct api *api_find(int16_t key);
