/* The group coordinator. It serves the groups whose partition of __consumer_offsets this broker
 * leads, and keeps their members and offsets in that partition. State thread only. */
#pragma once
#include "group/call.h"
#include "os/os.h"

struct broker_config;
struct groups;
struct live_config;
struct metadata;
struct replicas;
struct zk_client;

/* Call before any replica is given a role. */
struct groups *groups_start(struct os *os, const struct broker_config *config,
                            struct metadata *metadata, struct replicas *replicas,
                            struct live_config *live_config, struct zk_client *zk);

/* Answers every waiting call. The parts that it was given must still be there. Accepts NULL. */
void groups_free(struct groups *groups);

/* Each serves every version of one API, and ends the call now or later. */
typedef void group_service(struct groups *groups, struct group_call *call);
group_service groups_join;
group_service groups_sync;
group_service groups_heartbeat;
group_service groups_leave;
group_service groups_commit_offsets;
group_service groups_fetch_offsets;
group_service groups_delete_offsets;
group_service groups_describe;
group_service groups_list;
group_service groups_delete;
