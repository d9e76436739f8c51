/* The small znodes through which a broker joins its cluster and reports to it. */
#pragma once
#include "wire/base/arena.h"
#include "wire/base/problem.h"

struct slice zk_cluster_id_encode(struct arena *arena, const char *cluster_id);
/* Returns the id, or NULL. */
const char *zk_cluster_id_decode(struct arena *arena, struct slice json, struct problem *problem);

/* A path under ZK_REGISTRATIONS that lacks only its sequence number. */
const char *zk_registration_prefix(struct arena *arena, int32_t broker_id);
/* Reads the name of a child of ZK_REGISTRATIONS. */
bool zk_registration_broker(const char *name, int32_t *broker_id);

const char *zk_unclean_start_path(struct arena *arena, int32_t broker_id);

struct slice zk_log_dir_event_encode(struct arena *arena, int32_t broker_id);
