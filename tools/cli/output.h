/* What the commands print. A view is built once, as JSON, and printed either as that or as text.
 * Names come from the cluster, so control characters are always shown as escapes. */
#pragma once
#include <stdio.h>

#include "tools/cli/command.h"
#include "wire/base/plural.h"
#include "zk/json.h"

/* Shown only on a terminal, and not under NO_COLOR. */
enum tone {
    TONE_PLAIN,
    TONE_STRONG,
    TONE_FAINT,
    TONE_GOOD,
    TONE_WARNING,
    TONE_BAD,
};

void write_plainly(FILE *to, const char *text);

/* Part of a line, and a whole one. */
PRINTF_LIKE(2) void print(enum tone tone, const char *format, ...);
PRINTF_LIKE(2) void say(enum tone tone, const char *format, ...);

/* Ends a line, or leaves an empty one. */
void say_nothing(void);

/* One line on standard error, with the cause and the way out. */
PRINTF_LIKE(1) void complain(const char *format, ...);
PRINTF_LIKE(1) _Noreturn void fail(const char *format, ...);

/* Exits at once; with EXIT_TROUBLE if the output could not be written. */
_Noreturn void leave(int status);

/* Both release json. The first is for a whole view, the second for one of a stream. */
void print_json(json_t *json);
void print_json_line(json_t *json);

/* An array of objects in aligned columns. keys, which spaces separate, choose the columns and give
 * their titles. */
void print_table(const json_t *rows, const char *keys);

/* As a table, or as JSON under --json. Releases rows. */
void print_rows(const struct cli *cli, json_t *rows, const char *keys);

json_t *json_text(const char *text); /* NULL gives null. */
json_t *json_known(int64_t number);  /* A negative one gives null. */

/* An object's fields: NULL and -1 where it has no such text or number. */
const char *text_in(const json_t *object, const char *key);
int64_t number_in(const json_t *object, const char *key);

/* For a command that is suggested: a client chose the name, and a person will paste it. */
const char *shell_word(struct arena *arena, const char *name);
