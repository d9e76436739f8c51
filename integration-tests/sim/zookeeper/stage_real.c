#include <check.h>

#include "integration-tests/sim/zookeeper/stage.h"
#include "os/linux/loop.h"

static struct {
    struct os *os;
    struct timer nudge; /* Ends a turn's wait, so that the other actor gets one. */
    bool frozen;
} actors[STAGE_ACTORS];

static void do_nothing(UNUSED void *arg)
{
}

void stage_open(void)
{
    for (int i = 0; i < STAGE_ACTORS; i++) {
        struct problem problem;
        actors[i].os = loop_new(&problem);
        ck_assert_msg(actors[i].os, "%s", problem.text);
        timer_init(&actors[i].nudge, actors[i].os, do_nothing, NULL);
    }
}

void stage_close(void)
{
    for (int i = 0; i < STAGE_ACTORS; i++) {
        timer_stop(&actors[i].nudge);
        loop_free(actors[i].os);
    }
}

const char *stage_servers(void)
{
    const char *servers = secure_getenv("ZOOKEEPER_ADDRESS");
    ck_assert_msg(servers, "set ZOOKEEPER_ADDRESS to the host:port of a server for tests");
    return servers;
}

struct os *stage_enter(int actor)
{
    return actors[actor].os;
}

void stage_step(void)
{
    for (int i = 0; i < STAGE_ACTORS; i++) {
        if (actors[i].frozen)
            continue;
        timer_start(&actors[i].nudge, 1);
        loop_turn(actors[i].os);
    }
}

void stage_freeze(int actor, bool frozen)
{
    actors[actor].frozen = frozen;
}
