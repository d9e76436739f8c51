/* odradek: runs the command that its first argument names. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tools/commands.h"
#include "wire/base/util.h"

static const struct command {
    const char *name;
    const char *summary;
    int (*run)(int argc, char **argv);
} commands[] = {
    {"local", "Run ZooKeeper and a cluster of brokers on this machine", local_main},
    {"ready", "Succeed if a broker has joined its cluster", ready_main},
};

static void print_usage(FILE *out)
{
    fputs("Usage: odradek COMMAND [ARGUMENT]...\n\n", out);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        fprintf(out, "  %-8s %s\n", commands[i].name, commands[i].summary);
    fputs("\n`odradek COMMAND --help` lists a command's arguments.\n", out);
}

int main(int argc, char **argv)
{
    if (argc > 1 && (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0)) {
        print_usage(stdout);
        return EXIT_SUCCESS;
    }
    for (size_t i = 0; argc > 1 && i < COUNT_OF(commands); i++) {
        if (strcmp(argv[1], commands[i].name) == 0)
            return commands[i].run(argc - 1, argv + 1);
    }
    if (argc > 1)
        fprintf(stderr, "odradek: there is no command named \"%s\"\n\n", argv[1]);
    print_usage(stderr);
    return EXIT_USAGE;
}
