/* Where conformance_test.c plays: on the model (stage_model.c), or on the real client and the
 * server that ZOOKEEPER_ADDRESS names (stage_real.c). */
#pragma once
#include "os/os.h"

enum {
    STAGE_ACTORS = 2
};

void stage_open(void);
void stage_close(void);
const char *stage_servers(void);

/* Each actor is like a process of its own. Ask again before each call into one. */
struct os *stage_enter(int actor);
/* Lets the actors run for a moment. */
void stage_step(void);
/* A frozen actor does not run at all. */
void stage_freeze(int actor, bool frozen);
