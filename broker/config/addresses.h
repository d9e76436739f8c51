/* Addresses as they are written in settings. */
#pragma once
#include "wire/base/arena.h"

enum {
    NO_PORT = -1
};

struct address {
    struct slice host; /* Without brackets. */
    int32_t port;
};

/* Reads host, host:port, [v6] or [v6]:port. As in Kafka, v6:port passes too. */
bool address_parse(struct slice text, struct address *address);

/* Reads the value of zookeeper.connect into the two fields of struct broker_config. */
bool ensemble_parse(const char *text, struct arena *arena, const char **servers,
                    const char **chroot);
