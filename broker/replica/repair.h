/* Restores the damaged parts of this broker's logs from in-sync replicas: the leader's if there is
 * one, or a follower's if the damage is the leader's own. State thread only. */
#pragma once

struct replicas;

struct repair *repair_new(struct replicas *replicas);
/* A restoration that has been handed to a log goes on without it. */
void repair_free(struct repair *repair);
