/* What a world, real or simulated, calls and supplies to drive a struct os. A turn is: set the
 * clock, run socket and job callbacks, os_run_timers(), os_run_tasks(). */
#pragma once
#include "os/offload.h"

void os_init(struct os *os);
void os_destroy(struct os *os);
void os_run_timers(struct os *os);
/* Runs tasks until none is deferred, then queues the yielded ones for the next turn. */
void os_run_tasks(struct os *os);
/* When the next turn is due: now_ms if a task waits, INT64_MAX if nothing does. */
int64_t os_next_deadline_ms(const struct os *os);
/* Call on the state thread after each job's done callback. */
void os_job_finished(struct os *os);
/* Call on the state thread once its work is done. */
void os_report_offload(struct offload *offload);

/* Supplied by the world. */
void world_submit(struct os *os, enum lane lane, os_cb *work, os_cb *done, void *arg);
void world_offload(struct offload *offload);
/* Waits if the work is running. The world then forgets it, be it done or not yet begun. */
void world_take_back(struct offload *offload);
void world_write_note(struct os *os, enum note_level level, const char *text);
