/* Passwords never come as arguments, which other users of the machine can see. */
#pragma once
#include "tools/cli/command.h"

/* Asks twice on a terminal, without echo, and otherwise takes the first line of standard input.
 * Exits unless it gets one. */
struct slice read_new_password(struct cli *cli);
