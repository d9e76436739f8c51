/* The arguments of `odradek local`. */
#pragma once
#include "tools/cli/command.h"

struct local_options {
    int32_t brokers;
    int32_t port; /* The first broker's. */
    int32_t zookeeper_port;
    int32_t metrics_port; /* The first broker's; 0 for none. */
    const char *dir;
    const char *zookeeper_classpath;
    VEC(const char *) overrides; /* For VEC_FREE(). */
};

extern const struct option_spec local_option_specs[];

/* Exits on a mistake. */
struct local_options local_options_read(const struct cli *cli);
