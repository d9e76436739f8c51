/* A broker's share in choosing a safe leader when the ISR has none to offer. State thread only.
 *
 * When a leader is left alone in the ISR, the controller keeps those who left it eligible to
 * lead. That holds only while nothing is committed without them. So a leader that is alone in the
 * ISR of a partition with several replicas keeps its high watermark still: for good if
 * min.insync.replicas is above 1, and otherwise until it has revoked their eligibility.
 *
 * While a partition has no leader, its replicas publish where their logs end, for the controller
 * to compare those that may have lost writes. */
#pragma once
#include "zk/client.h"

struct eligibility;
struct role_change;

/* The leader may commit alone for as long as the partition's epoch is this one. */
typedef void eligibility_revoked_cb(void *arg, struct slice topic, int32_t index,
                                    int32_t partition_epoch);

struct eligibility *eligibility_new(struct os *os, struct zk_client *zk, int32_t broker_id,
                                    eligibility_revoked_cb *revoked, void *arg);

/* Keeps trying through outages. revoked runs later, or never if that epoch has passed. */
void eligibility_revoke(struct eligibility *eligibility, struct slice topic, int32_t index,
                        int32_t partition_epoch);

/* Call these for every registration and every change of a role. */
void eligibility_registered(struct eligibility *eligibility, int64_t broker_epoch);
void eligibility_role_changed(struct eligibility *eligibility, const struct role_change *change);

/* Closes its ZooKeeper scope. Accepts NULL. */
void eligibility_free(struct eligibility *eligibility);
