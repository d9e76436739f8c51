/* A command of `odradek` as data, from which its arguments are parsed and its help is printed. */
#pragma once
#include "net/net.h"
#include "wire/base/arena.h"
#include "wire/base/option_spec.h"
#include "wire/base/problem.h"

enum {
    EXIT_FINE = 0,
    EXIT_UNWELL = 1, /* The command ran, and what it found is not in order. */
    EXIT_TROUBLE = 2,
};

struct cli;

struct command {
    const char *name;      /* One word, or two. */
    const char *arguments; /* Like "TOPIC [PARTITION]", which also says how many there may be. */
    const char *summary;
    const char *details; /* Optional. */
    const char *example;
    const struct option_spec *options; /* Optional; ends in one without a name. */
    bool offline;                      /* It is given no loop, and no cluster to look for. */
    bool names_own_cluster;            /* By its arguments, so it takes no options for that. */
    bool names_broker;                 /* And that is by a broker, which may need credentials. */
    bool text_only;                    /* It has no --json. */
    int (*run)(struct cli *cli);       /* Returns the exit status. */
};

#define OPTIONS(...) .options = ((const struct option_spec[]){__VA_ARGS__, {0}})
#define YES_OPTION                           \
    {                                        \
        "yes", NULL, "Do not ask first", 'y' \
    }

#define CLUSTER_HINT \
    "Name the cluster with -z ZOOKEEPER or -b BROKER, or it is sought on this machine."

enum {
    MOST_OPTIONS = 24
};

struct option_specs {
    const struct option_spec *items[MOST_OPTIONS];
    size_t count;
};

/* Its own, and those that commands share. */
struct option_specs command_options(const struct command *command);
bool command_calls_brokers(const struct command *command);
struct slice command_first_word(const struct command *command);

struct given_option {
    const char *name;
    const char *value; /* Empty for a flag. */
};

/* One run of a command. */
struct cli {
    const struct command *const *commands; /* All that there are. */
    size_t command_count;
    const struct command *command;
    VEC(struct given_option) options;
    VEC(const char *) arguments;
    bool json;
    struct arena arena; /* Lasts for the run. */
    struct os *os;
    struct net *net;
    struct credentials *credentials; /* NULL without a file of them. */
    const char *cluster_id; /* Once known; a broker of any other cluster is then turned down. */
    const char *const *zookeeper_logins; /* Once known. NULL, or ending in NULL. */
    struct keeper *keeper;               /* The connection to ZooKeeper, once there is one. */
    struct brokers *brokers;             /* Those to the brokers, likewise. */
};

/* Takes what follows the command's name. Exits on --help and on a mistake. */
void cli_parse(struct cli *cli, int argc, char **argv);

/* The last value given, or NULL. */
const char *cli_option(const struct cli *cli, const char *name);
/* NULL past the last. */
const char *cli_argument(const struct cli *cli, size_t index);

/* Exits unless text is a whole number within the bounds. what names it in the message. */
int64_t cli_number(const char *what, const char *text, int64_t lowest, int64_t highest);
int64_t cli_option_number(const struct cli *cli, const char *name, int64_t absent, int64_t lowest,
                          int64_t highest);

/* Returns only if the user agrees, or gave --yes. The text says what is about to happen. */
PRINTF_LIKE(2) void cli_confirm(struct cli *cli, const char *format, ...);

/* Runs the loop until *done, or for at most timeout_ms. Returns *done. */
bool cli_await(struct cli *cli, const bool *done, int64_t timeout_ms);
void cli_pause(struct cli *cli, int64_t ms);
