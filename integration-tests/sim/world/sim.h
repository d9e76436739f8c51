/* The simulated world: one clock, one source of randomness, and hosts that run processes. A seed
 * decides all that happens in it. This folder stands in for broker/os/linux and zk/apache. */
#pragma once
#include <stdio.h>

#include "os/os.h"
#include "wire/base/arena.h"

enum {
    SIM_MAX_HOSTS = 12
};

struct host {
    struct sim *sim;
    int index;
    const char *name;
    struct disk *disk;
    int64_t clock_skew_ms;
    bool silent; /* Nothing sent to it is answered, not even with a refusal. */
};

struct sim {
    /* The true time, and the timers of all that happens outside any process. */
    struct os os;
    struct arena arena; /* For whatever lasts as long as the world. */
    uint64_t random_state;
    uint64_t fingerprint; /* Of all that has happened, to tell whether two runs were the same. */
    FILE *timeline;       /* NULL for none. It starts as stdout if SIM_TRACE is set. */
    enum note_level note_level;
    bool aborts_on_failure; /* So that a fuzzer keeps the input. */
    struct host hosts[SIM_MAX_HOSTS];
    int host_count;
    VEC(struct process *) processes; /* The ended ones too. */
    struct network *network;
};

struct sim *sim_new(uint64_t seed);
/* Kills the processes that are left. */
void sim_free(struct sim *sim);

/* With an empty disk. name must outlast the world. */
struct host *sim_add_host(struct sim *sim, const char *name);
/* NULL if there is none. */
struct host *sim_find_host(struct sim *sim, const char *name);

static inline int64_t sim_now_ms(const struct sim *sim)
{
    return sim->os.now_ms;
}
int64_t sim_wall_ms(const struct sim *sim);

/* Runs what is due next. If nothing is by deadline_ms, moves the clock there and returns false. */
bool sim_step(struct sim *sim, int64_t deadline_ms);
void sim_run_for(struct sim *sim, int64_t duration_ms);

/* Runs the world until condition holds, and fails if that takes longer than timeout_ms. */
#define SIM_AWAIT(sim, timeout_ms, condition)                               \
    for (int64_t deadline_ = sim_now_ms(sim) + (timeout_ms); !(condition);) \
    sim_step_or_fail(sim, deadline_, #condition, __FILE__, __LINE__)
void sim_step_or_fail(struct sim *sim, int64_t deadline_ms, const char *awaited, const char *file,
                      int line);

uint64_t sim_random(struct sim *sim);
/* Both ends included. */
int64_t sim_between(struct sim *sim, int64_t low, int64_t high);
bool sim_chance(struct sim *sim, int percent);
/* One of its arguments, which are numbers. */
#define SIM_PICK(sim, ...) \
    sim_pick(sim, (const int[]){__VA_ARGS__}, sizeof((int[]){__VA_ARGS__}) / sizeof(int))
int sim_pick(struct sim *sim, const int *choices, size_t count);

void sim_mix_fingerprint(struct sim *sim, uint64_t value);

/* Adds a line to the timeline. The arguments are evaluated only if there is one. */
#define sim_trace(sim, ...) ((sim)->timeline ? sim_write_trace(sim, __VA_ARGS__) : (void)0)
PRINTF_LIKE(3) void sim_write_trace(struct sim *sim, const char *who, const char *format, ...);

/* Reports a broken promise and ends the program. */
_Noreturn PRINTF_LIKE(2) void sim_fail(struct sim *sim, const char *format, ...);
