/* Settings from environment variables, named as for Kafka's container images. */
#pragma once
#include "wire/base/arena.h"

struct variable_setting {
    struct slice variable;
    struct slice key;
    struct slice value;
    bool preferred; /* KAFKA_CFG_X wins over KAFKA_X. */
};

/* Reads one NAME=value. Returns false if it is not meant as a setting. */
bool environment_setting(const char *entry, struct arena *arena, struct variable_setting *setting);

/* The JAAS file that KAFKA_OPTS names, or the null slice. */
struct slice environment_jaas_file(const char *jvm_options);
