/* Elections that no failure forces: on request, and to restore the balance. */
#pragma once
#include "controller/calls.h"

call_server serve_elect_leaders;

/* Asks for the first replica to lead, if that one is in sync. */
void prefer_leader(struct partition_view *partition);
/* Follows auto.leader.rebalance.enable. */
void rebalance_start(struct term *term);
