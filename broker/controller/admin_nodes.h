/* Znodes that ask the controller for something: an operator's reassignments and preferred
 * elections under /admin, and a broker's notice of a failed log directory. */
#pragma once
#include "controller/term.h"

void admin_nodes_start(struct term *term);
void admin_nodes_changed(struct term *term, const char *path);
/* Removes what has been done from the znodes. Call it when the loop is idle. */
void admin_nodes_review(struct term *term);
/* Accepts NULL. */
void admin_nodes_free(struct admin_nodes *nodes);
