/* Messages to the service manager that started this process, as in sd_notify(3). */
#pragma once
#include <stdbool.h>

bool supervisor_listens(void);

/* Takes lines such as READY=1. Never waits. Returns 0 or a negative errno; 0 if none listens. */
int supervisor_tell(const char *message);
