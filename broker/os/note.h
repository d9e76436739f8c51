/* The broker's own log, called notes to keep it apart from a partition's log: one line per
 * event, to which time and level are added. Control characters are escaped. State thread only. */
#pragma once
#include "os/os.h"

PRINTF_LIKE(3) void note_write(struct os *os, enum note_level level, const char *format, ...);

#define NOTE_AT(os, level, ...) \
    ((level) >= (os)->note_level ? note_write(os, level, __VA_ARGS__) : (void)0)
#define note_debug(os, ...) NOTE_AT(os, NOTE_DEBUG, __VA_ARGS__)
#define note_info(os, ...) NOTE_AT(os, NOTE_INFO, __VA_ARGS__)
#define note_warn(os, ...) NOTE_AT(os, NOTE_WARN, __VA_ARGS__)
#define note_error(os, ...) NOTE_AT(os, NOTE_ERROR, __VA_ARGS__)

/* For a line that a client can cause at will. Of those with one format, a hundred are written at
 * once and then one a second, which tells how many were left out. A long one is cut. */
PRINTF_LIKE(3) void note_sparingly(struct os *os, enum note_level level, const char *format, ...);

/* The words for a negative errno. Any thread. */
const char *os_error_text(int err);
