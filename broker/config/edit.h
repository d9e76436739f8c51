/* The changes that AlterConfigs and IncrementalAlterConfigs ask for, with Kafka's error codes. */
#pragma once
#include "config/dynamic.h"
#include "wire/errors.h"

/* Kafka's numbers. */
enum edit_operation {
    EDIT_SET,
    EDIT_DELETE,
    EDIT_APPEND,
    EDIT_SUBTRACT,
};

struct config_edit {
    struct slice name;
    struct slice value;
    int8_t operation;
};

struct config_edits {
    const struct config_edit *items;
    size_t count;
    bool replace_all;
};

/* Checks what does not depend on the resource: operations, null values and repeated names. */
enum kafka_error config_edits_check(struct config_edits edits, struct problem *problem);

/* Each takes checked edits, changes *settings, and checks the outcome. After an error, *settings is
 * only good for freeing. */
enum kafka_error config_edit_topic(const struct broker_config *config, struct config_edits edits,
                                   struct overrides *settings, struct problem *problem);
enum kafka_error config_edit_layer(const struct broker_config *config, enum config_layer layer,
                                   struct config_edits edits, struct overrides *settings,
                                   struct problem *problem);
