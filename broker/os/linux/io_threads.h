/* The threads behind os/offload.h. */
#pragma once
#include "os/os.h"

/* What suits a process that may use so many cores. */
size_t io_threads_for(size_t cores);

/* Returns 0 or a negative errno. loop_free() ends them either way. */
int io_threads_start(struct os *os, size_t count);

/* For the loop; both accept NULL. A turn's work is handed over in one go, before the next wait. */
struct io_threads;
void io_threads_hand_over(struct io_threads *threads);
void io_threads_free(struct io_threads *threads);
