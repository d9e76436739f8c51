#include "integration-tests/sim/world/sim.h"

#include <inttypes.h>
#include <unistd.h>

#include "integration-tests/sim/world/disk.h"
#include "integration-tests/sim/world/network.h"
#include "integration-tests/sim/world/process.h"
#include "os/world.h"

static const int64_t WALL_AT_START_MS = 1700000000000;

struct sim *sim_new(uint64_t seed)
{
    struct sim *sim = NEW(struct sim);
    os_init(&sim->os);
    sim->os.now_ms = 1;
    sim->random_state = seed;
    sim->random_state = sim_random(sim);
    sim->timeline = secure_getenv("SIM_TRACE") ? stdout : NULL;
    sim->note_level = NOTE_INFO;
    sim->network = network_new(sim);
    return sim;
}

void sim_free(struct sim *sim)
{
    VEC_EACH (process, &sim->processes)
        process_kill(*process);
    network_free(sim->network);
    VEC_EACH (process, &sim->processes)
        process_destroy(*process);
    VEC_FREE(&sim->processes);
    for (int i = 0; i < sim->host_count; i++)
        disk_free(sim->hosts[i].disk);
    os_destroy(&sim->os);
    arena_free(&sim->arena);
    free(sim);
}

struct host *sim_add_host(struct sim *sim, const char *name)
{
    INVARIANT(sim->host_count < SIM_MAX_HOSTS);
    struct host *host = &sim->hosts[sim->host_count];
    *host = (struct host){.sim = sim, .index = sim->host_count++, .name = name};
    host->disk = disk_new(host);
    return host;
}

struct host *sim_find_host(struct sim *sim, const char *name)
{
    for (int i = 0; i < sim->host_count; i++)
        if (strcmp(sim->hosts[i].name, name) == 0)
            return &sim->hosts[i];
    return NULL;
}

int64_t sim_wall_ms(const struct sim *sim)
{
    return WALL_AT_START_MS + sim_now_ms(sim);
}

bool sim_step(struct sim *sim, int64_t deadline_ms)
{
    int64_t next_ms = os_next_deadline_ms(&sim->os);
    sim->os.now_ms = max_i64(sim->os.now_ms, min_i64(next_ms, deadline_ms));
    if (next_ms > deadline_ms)
        return false;
    os_run_timers(&sim->os);
    return true;
}

void sim_run_for(struct sim *sim, int64_t duration_ms)
{
    int64_t deadline_ms = sim_now_ms(sim) + duration_ms;
    while (sim_step(sim, deadline_ms))
        continue;
}

void sim_step_or_fail(struct sim *sim, int64_t deadline_ms, const char *awaited, const char *file,
                      int line)
{
    if (!sim_step(sim, deadline_ms))
        sim_fail(sim, "%s:%d: waited in vain for %s", file, line, awaited);
}

/* SplitMix64. */
uint64_t sim_random(struct sim *sim)
{
    sim->random_state += 0x9e3779b97f4a7c15;
    uint64_t z = sim->random_state;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
}

int64_t sim_between(struct sim *sim, int64_t low, int64_t high)
{
    INVARIANT(low <= high);
    return low + (int64_t)(sim_random(sim) % (uint64_t)(high - low + 1));
}

bool sim_chance(struct sim *sim, int percent)
{
    return (int)(sim_random(sim) % 100) < percent;
}

int sim_pick(struct sim *sim, const int *choices, size_t count)
{
    return choices[sim_random(sim) % count];
}

void sim_mix_fingerprint(struct sim *sim, uint64_t value)
{
    sim->fingerprint = (sim->fingerprint ^ value ^ (uint64_t)sim_now_ms(sim)) * 0x100000001b3;
}

static void write_line(struct sim *sim, FILE *to, const char *who, char *text)
{
    int64_t now_ms = sim_now_ms(sim);
    (void)fprintf(to, "%4" PRId64 ".%03" PRId64 " %-9s %s\n", now_ms / 1000, now_ms % 1000, who,
                  text);
    (void)fflush(to); /* The next thing to happen may be an abort. */
    free(text);
}

void sim_write_trace(struct sim *sim, const char *who, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    write_line(sim, sim->timeline, who, xvprintf(format, args));
    va_end(args);
}

void sim_fail(struct sim *sim, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    write_line(sim, stderr, "FAILED", xvprintf(format, args));
    va_end(args);
    if (sim->aborts_on_failure)
        abort();
    _exit(EXIT_FAILURE);
}
