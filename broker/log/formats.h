/* Finds files that a later release wrote. Recovery would take them for damaged, and replace them.
 * Blocks, and only reads. */
#pragma once
#include "log/io.h"

struct newer_file {
    const char *path; /* NULL if there is none. Lasts until io_free(). */
    int32_t version;
    int32_t known_version;
};

/* Among the directory's own files. */
struct newer_file formats_of_dir(struct io *io, const char *dir);

/* Of segments and snapshots it reads the last only, where a later release would have written. */
struct newer_file formats_of_folder(struct io *io, const char *folder);
