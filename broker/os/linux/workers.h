/* The threads behind os_submit(). More are started only while all are busy. */
#pragma once
#include "os/os.h"

struct workers;

/* Returns 0 or a negative errno; either way, *workers needs workers_free(). */
int workers_new(struct os *os, struct workers **created);

/* Accepts NULL. */
void workers_free(struct workers *workers);
