/* The ZooKeeper session that a broker last held, kept in its first log directory so that a restart
 * after a crash can end it. Losing the file only makes that restart wait for the session to
 * expire, so it is never synced. */
#pragma once
#include "os/os.h"
#include "zk/types.h"

/* Blocks. The session id is 0 if there is none. */
struct zk_credentials session_file_read(struct os *os, const char *log_dir);

/* Writes on a worker, and notes a failure. */
void session_file_write(struct os *os, const char *log_dir, struct zk_credentials credentials);
