/* What the simulated network needs of the simulated os/file.h. */
#pragma once
#include "integration-tests/sim/world/contents.h"

/* The contents behind a descriptor that is about to be read, or a negative errno. */
int files_begin_read(struct os *os, int fd, struct contents **contents);
