/* I/O threads. As with a job, the work happens at one instant between two turns, and is reported in
 * a later turn. */
#include "integration-tests/sim/world/process.h"
#include "os/offload.h"
#include "os/world.h"

struct record {
    struct offload *offload;
    struct timer timer;
    struct task report;
    struct holding holding;
};

void process_give_io_threads(struct process *process)
{
    struct sim *sim = process->host->sim;
    process->os.io_threads = 2;
    process->os.least_offloaded_bytes = (size_t)SIM_PICK(sim, 1, 100, 300);
    process->os.calls_kept = (size_t)SIM_PICK(sim, 0, 1, 1000);
}

static void forget(struct record *record)
{
    record->offload->record = NULL;
    timer_stop(&record->timer);
    task_cancel(&record->report);
    list_remove(&record->holding.link);
    free(record);
}

static void start_timer(struct record *record)
{
    timer_start(&record->timer, sim_chance(process_of(record->offload->os)->host->sim, 20));
}

static void advance(void *arg)
{
    struct record *record = arg;
    struct offload *offload = record->offload;
    struct process *process = process_of(offload->os);
    if (process->paused) {
        timer_start(&record->timer, 20);
    } else if (offload->phase == OFFLOAD_FINISHED) {
        process_post(process, &record->report);
    } else {
        offload->phase = OFFLOAD_FINISHED;
        start_timer(record); /* First, as the work may kill the process and so free the record. */
        offload->work(offload->arg, 1);
    }
}

static void report(void *arg)
{
    struct offload *offload = ((struct record *)arg)->offload;
    forget(arg);
    os_report_offload(offload);
}

static void abandon(void *arg)
{
    struct offload *offload = ((struct record *)arg)->offload;
    process_leave_behind(process_of(offload->os), offload->arg);
    forget(arg);
}

void world_offload(struct offload *offload)
{
    struct process *process = process_of(offload->os);
    struct record *record = offload->record = NEW(struct record);
    record->offload = offload;
    timer_init(&record->timer, &process->host->sim->os, advance, record);
    task_init(&record->report, offload->os, report, record);
    start_timer(record);
    process_hold(process, &record->holding, abandon, record);
}

void world_take_back(struct offload *offload)
{
    if (offload->record)
        forget(offload->record);
}
