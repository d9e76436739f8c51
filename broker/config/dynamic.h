/* Broker settings that change while it runs, for this broker or for the whole cluster. */
#pragma once
#include "config/config.h"
#include "config/overrides.h"

/* The first that has a setting wins. */
enum config_layer {
    LAYER_BROKER,
    LAYER_CLUSTER,
    LAYER_STATIC,
    CONFIG_LAYERS,
};

/* Checks one setting from a request. */
bool config_dynamic_accepts(struct slice name, struct slice value, struct problem *problem);

/* Whether the layer is one from which Kafka would take that setting. */
bool config_dynamic_belongs(enum config_layer layer, struct slice name, struct problem *problem);

/* Sorts the settings that the znode at path holds for a broker or for all. */
void config_dynamic_review(const struct broker_config *config, const char *path,
                           const struct overrides *settings, struct findings *findings);

/* Checks what a layer's whole set would come to. Passes over what config_dynamic_apply() skips. */
bool config_dynamic_check(const struct broker_config *config, enum config_layer layer,
                          const struct overrides *settings, struct problem *problem);

/* Shows visit the texts that config would have with a set that passed that check. */
void config_dynamic_preview(const struct broker_config *config, enum config_layer layer,
                            const struct overrides *settings,
                            void (*visit)(void *arg, const struct broker_config *preview),
                            void *arg);

/* Replaces a layer, and updates config in place. Skips unknown and read-only settings. If any
 * other is wrong, it acts as config_dynamic_distrust() and returns false. */
bool config_dynamic_apply(struct broker_config *config, enum config_layer layer,
                          const struct overrides *settings, struct problem *problem);

/* For a layer that cannot be read. Keeps its last settings and, as it may ask for a longer
 * retention, holds back deletion and compaction until the next config_dynamic_apply(). */
void config_dynamic_distrust(struct broker_config *config, enum config_layer layer);
