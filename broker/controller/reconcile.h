/* Brings the marked partitions to where the facts say that they should be. */
#pragma once
#include "controller/term.h"

/* Works for about a millisecond. Returns whether it could go on at once. */
bool reconcile_slice(struct term *term);
