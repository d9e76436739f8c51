/* Settings as DescribeConfigs and CreateTopics report them. */
#pragma once
#include "config/config.h"
#include "config/overrides.h"

/* Both by Kafka's numbers. */
enum resource_type {
    RESOURCE_TOPIC = 2,
    RESOURCE_BROKER = 4,
    RESOURCE_BROKER_LOGGER = 8,
};

enum config_source {
    CONFIG_FROM_TOPIC = 1,
    CONFIG_FROM_DYNAMIC_BROKER = 2,
    CONFIG_FROM_DYNAMIC_DEFAULT = 3,
    CONFIG_FROM_STATIC = 4,
    CONFIG_FROM_DEFAULT = 5,
    CONFIG_FROM_LOGGER = 6,
};

struct config_synonym {
    const char *name;
    const char *value;
    enum config_source source;
};

struct config_description {
    const char *name;
    const char *value; /* NULL if it has none, or is sensitive. */
    enum config_source source;
    bool read_only;
    bool sensitive;
    int8_t type; /* Kafka's number. */
    const char *doc;
    struct config_synonym *synonyms; /* Whatever could give the value, the winner first. */
    size_t synonym_count;
};

struct config_descriptions {
    struct config_description *items;
    size_t count;
};

/* Results come from arena, and point into config and own: use them within the turn. A topic takes
 * two steps, so that many can share the first. */
struct config_descriptions config_describe_topic_defaults(const struct broker_config *config,
                                                          struct arena *arena);
struct config_descriptions config_describe_over(struct config_descriptions defaults,
                                                const struct overrides *own, struct arena *arena);

struct config_descriptions config_describe_broker(const struct broker_config *config,
                                                  struct arena *arena);
/* Only what is set for every broker of the cluster. */
struct config_descriptions config_describe_cluster(const struct broker_config *config,
                                                   struct arena *arena);
