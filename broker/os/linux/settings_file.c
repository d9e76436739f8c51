#include "os/linux/settings_file.h"

#include <errno.h>
#include <stdio.h>

#include "os/note.h"

enum {
    LIMIT_BYTES = 1024 * 1024
};

bool settings_file_read(const char *path, struct buf *text, struct problem *problem)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return problem_set(problem, "Cannot open the settings file %s: %s", path,
                           os_error_text(-errno));
    text->len = fread(buf_reserve(text, LIMIT_BYTES), 1, LIMIT_BYTES, file);
    int err = ferror(file) ? errno : 0;
    if (fclose(file) != 0 && !err)
        err = errno;
    if (err)
        return problem_set(problem, "Cannot read the settings file %s: %s", path,
                           os_error_text(-err));
    return text->len < LIMIT_BYTES ||
           problem_set(problem, "%s is too large to be a file of settings", path);
}
