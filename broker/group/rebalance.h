/* Kafka's classic group protocol, as pure steps: an event and the time go in, effects come out.
 * After each step the caller runs the effects, and sees that rebalance_tick() comes by the
 * roster's wake_ms. */
#pragma once
#include "group/roster.h"
#include "wire/base/uuid.h"

enum {
    FIRST_SYNC_VERSION_WITH_PROTOCOL = 5
};

struct step {
    struct roster *roster;
    int64_t now_ms;
    int64_t wall_ms;
    int32_t initial_delay_ms;
    int32_t max_size;

    /* Effects. */
    struct list answered; /* Calls whose responses are filled in. Needs list_init(). */
    uint64_t store;       /* Unless 0: write the roster down, then call rebalance_stored(). */
    bool new_generation;
    /* Why a rebalance began or a member was dropped, and whom that concerns. */
    const char *cause;
    char culprit[128];
    const char *advice; /* For a join that was refused: JoinGroup has no room for a message. */
};

/* These three answer the call, now or in a later step. A new member's id is made from random. */
void rebalance_join(struct step *step, struct group_call *call, struct uuid random);
void rebalance_sync(struct step *step, struct group_call *call);
void rebalance_leave(struct step *step, struct group_call *call);

enum kafka_error rebalance_heartbeat(struct step *step, const struct heartbeat_request *heartbeat);

/* Whether the sender may commit offsets now. If so, that counts as a heartbeat. */
enum kafka_error rebalance_admit_commit(struct step *step,
                                        const struct offset_commit_request *commit);

/* The same inside a transaction, where an old producer does not say which member it works for. */
enum kafka_error rebalance_admit_transaction(const struct roster *roster,
                                             const struct offset_commit_request *commit);

/* error is what the waiting members should hear. */
void rebalance_stored(struct step *step, uint64_t store, enum kafka_error error);

void rebalance_tick(struct step *step);

/* The roster was just loaded: its members' sessions start now. */
void rebalance_resume(struct step *step);

/* This broker no longer coordinates the group. Answers every waiting call. */
void rebalance_resign(struct step *step);
