/* Whether log directories may be opened at all: whose they are, and whether this release knows
 * their formats. Blocks. Writes and locks nothing, so their broker may be running. */
#pragma once
#include "config/config.h"
#include "log/io.h"

/* What the meta.properties read so far agree on. */
struct disk_identity {
    int32_t broker_id; /* -1 if none has one. */
    char *cluster_id;  /* NULL likewise. */
    char *path;        /* Of the first that was found. */
};

#define DISK_IDENTITY_UNKNOWN ((struct disk_identity){.broker_id = -1})

/* Takes in the meta.properties of dir, if any. False if it is KRaft's, or at odds with the earlier
 * ones. *complete tells whether it has both ids. */
bool disk_identity_add(struct disk_identity *identity, struct io *io, const char *dir,
                       bool *complete, struct problem *problem);
void disk_identity_free(struct disk_identity *identity);

/* Adds what blocks. A directory that cannot be read gets a warning: the others may still serve. */
void log_dirs_inspect(struct os *os, const struct broker_config *config,
                      struct disk_identity *identity, struct findings *findings);
