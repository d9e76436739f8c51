/* Where ZooKeeper is: its servers, and the chroot. */
#pragma once
#include "wire/base/arena.h"

enum {
    ZOOKEEPER_PORT = 2181
};

/* Reads the value of zookeeper.connect into the two fields of struct broker_config. */
bool ensemble_parse(const char *text, struct arena *arena, const char **servers,
                    const char **chroot);
