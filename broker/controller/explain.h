/* Why a leader or an ISR changed, in words for the broker's notes. Pure. */
#pragma once
#include "controller/term.h"

/* NULL for a partition's first state, which is not worth a line of its own. */
const char *explain_decision(const struct facts *facts, const struct decision *decision,
                             struct arena *arena);
const char *explain_proposal(const struct partition_view *partition, const struct leadership *next,
                             struct arena *arena);
