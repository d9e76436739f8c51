/* Takes a picture of the cluster: from ZooKeeper, which works with every broker down, or from a
 * broker if the user named only that. */
#pragma once
#include "tools/cli/command.h"
#include "tools/cluster/mirror.h"
#include "wire/messages.h"

/* topic is the only one wanted, or NULL for all. */
bool survey_try(struct cli *cli, const char *topic, struct picture *picture,
                struct problem *problem);

/* Exits if that fails, or if there is no such topic. */
struct picture survey(struct cli *cli, const char *topic);

/* Starts a mirror that follows ZooKeeper, and waits for its first reading. Exits if that fails. */
void survey_follow(struct cli *cli, struct mirror *mirror,
                   void (*on_change)(void *arg, const struct change *change), void *arg);

/* Asks a broker for min.insync.replicas of every topic, or of those that lack a replica. Leaves
 * them unknown and returns false if none answers. */
bool survey_minimums(struct cli *cli, struct picture *picture, bool every_topic);

/* The partitions that an optional PARTITION argument chooses. Exits if there is no such one. */
struct span {
    size_t from;
    size_t to;
};
struct span survey_partitions(const struct seen_topic *topic, const char *argument);

/* A topic's settings as DescribeConfigs gives them. Exits if that fails. */
const struct describe_configs_response_result *survey_settings(struct cli *cli, const char *topic);
/* The value of one of them, or the null slice. */
struct slice settings_value(const struct describe_configs_response_result *settings,
                            struct slice name);
