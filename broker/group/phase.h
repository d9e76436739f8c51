/* What the steps of group/rebalance.h share: answering members, and moving between phases. */
#pragma once
#include "group/rebalance.h"

void step_answer(struct step *step, struct group_call *call);
void step_refuse_join(struct step *step, struct group_call *call, struct slice member_id,
                      enum kafka_error error);
/* Describes the current generation; to the leader, with every member. */
void step_accept_join(struct step *step, struct group_call *call, const struct member *member);
/* With the member's assignment unless error is set, in which case member may be NULL. */
void step_answer_sync(struct step *step, struct group_call *call, const struct member *member,
                      enum kafka_error error);

/* Makes call the member's waiting join. An earlier one is told to try again. */
void step_hold_join(struct step *step, struct member *member, struct group_call *call);
/* The member's waiting join, which waits no more. */
struct group_call *step_take_join(struct step *step, struct member *member);
/* Fails whichever of the member's calls are waiting. */
void step_refuse_calls(struct step *step, struct member *member, enum kafka_error error);

void step_set_deadline(struct step *step, int64_t *deadline_ms, int64_t delay_ms);
void step_renew_session(struct step *step, struct member *member);
void step_set_state(struct step *step, enum group_state state);
/* Returns the store's number. */
uint64_t step_ask_store(struct step *step);

/* Unless one is being prepared already. culprit may be NULL. */
void phase_begin_rebalance(struct step *step, const char *cause, const struct member *culprit);
/* Frees the member, and has the others rebalance. */
void phase_drop_member(struct step *step, struct member *member, const char *cause);
/* Answers the syncs that wait. */
void phase_release_syncs(struct step *step, enum kafka_error error);
/* Starts the next generation if the joins are all in or out of time. Always a step's last act, so
 * that the members whom its answers describe outlast the step. */
void phase_try_next_generation(struct step *step);
