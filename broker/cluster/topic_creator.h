/* Creates a topic that a client has merely asked about. Any broker does so, straight in
 * ZooKeeper. State thread only. */
#pragma once
#include "wire/errors.h"
#include "zk/client.h"

struct broker_config;
struct metadata;
struct topic_creator;

struct topic_creator *topic_creator_new(struct os *os, struct zk_client *zk,
                                        const struct broker_config *config,
                                        const struct metadata *metadata);

/* Starts creating it, with the broker's defaults or those of an internal topic, unless that is
 * under way. Returns what Metadata should say: LEADER_NOT_AVAILABLE, or why it cannot be made. */
enum kafka_error topic_creator_auto_create(struct topic_creator *creator, struct slice topic);

/* Accepts NULL. */
void topic_creator_free(struct topic_creator *creator);
