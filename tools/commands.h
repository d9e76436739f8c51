/* The commands of `odradek`. Each gets its own name as argv[0], and returns the exit status. */
#pragma once

enum {
    EXIT_USAGE = 2
};

int local_main(int argc, char **argv);
int ready_main(int argc, char **argv);
