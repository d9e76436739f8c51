/* The arguments of `odradek local`. */
#pragma once
#include "wire/base/problem.h"
#include "wire/base/vec.h"

struct local_options {
    int32_t brokers;
    int32_t port; /* The first broker's. */
    int32_t zookeeper_port;
    const char *dir;
    const char *zookeeper_classpath;
    VEC(const char *) overrides; /* For VEC_FREE(), even after a failure. */
    bool help;
};

extern const char local_usage[];

bool local_options_parse(int argc, char **argv, struct local_options *options,
                         struct problem *problem);
