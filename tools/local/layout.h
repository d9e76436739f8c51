/* A local cluster's folder: each server's settings and command. A server runs in its own folder and
 * its settings hold only relative paths, so the whole may have any name, and be moved. */
#pragma once
#include "os/os.h"
#include "tools/local/child.h"
#include "tools/local/options.h"
#include "wire/base/arena.h"

struct layout {
    struct arena texts;
    VEC(struct child) servers; /* ZooKeeper, and then broker i at i. */
    int lock_fd;
};

/* Checks the ports, locks the folder and writes the settings. Starts nothing. Whether or not it
 * succeeds, call layout_destroy(). */
bool layout_init(struct layout *layout, struct os *os, const struct local_options *options,
                 struct problem *problem);
void layout_destroy(struct layout *layout);
