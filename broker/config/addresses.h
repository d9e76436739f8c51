/* Addresses as they are written in settings. */
#pragma once
#include "wire/base/slice.h"

enum {
    NO_PORT = -1
};

struct address {
    struct slice host; /* Without brackets. */
    int32_t port;
};

/* Reads host, host:port, [v6] or [v6]:port. As in Kafka, v6:port passes too. */
bool address_parse(struct slice text, struct address *address);

/* Whether text has only letters, digits and that punctuation, as hosts and listeners' names do. */
bool is_alphanumeric_or(struct slice text, const char *punctuation);
