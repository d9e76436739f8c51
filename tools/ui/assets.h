/* The files of tools/ui/page, which are built into the program. */
#pragma once
#include "wire/base/slice.h"

/* The null slice if path, such as "/page.css", names none. */
struct slice asset_find(const char *path, const char **content_type);
