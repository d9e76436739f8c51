/* A file of settings that a person named. */
#pragma once
#include "wire/base/buf.h"
#include "wire/base/problem.h"

/* Blocks. A pipe or /dev/null will do. The caller frees text either way. */
bool settings_file_read(const char *path, struct buf *text, struct problem *problem);
