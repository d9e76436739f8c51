#include "tools/local/options.h"

#include "tools/cli/output.h"

enum {
    MOST_BROKERS = 100
};

const struct option_spec local_option_specs[] = {
    {"brokers", "N", "How many brokers (3)", 0},
    {"port", "PORT", "The first broker's port; the others follow it (9092)", 0},
    {"zookeeper-port", "PORT", "ZooKeeper's port (2181)", 0},
    {"metrics-port", "PORT", "Serve metrics, at a port for each broker from this one up", 0},
    {"dir", "FOLDER", "Where data and logs are kept (local-cluster)", 0},
    {"override", "KEY=VALUE", "A setting for every broker; may be repeated", 0},
    {"zookeeper-classpath", "JARS", "ZooKeeper's jars, if they are not Debian's", 0},
    {0},
};

static void check_ports(const struct local_options *options)
{
    int32_t last = options->port + options->brokers - 1;
    if (last > UINT16_MAX)
        fail("%d brokers do not fit from --port %d up.", options->brokers, options->port);
    if (options->zookeeper_port >= options->port && options->zookeeper_port <= last)
        fail("--zookeeper-port %d is among the brokers' ports, %d to %d.", options->zookeeper_port,
             options->port, last);
}

struct local_options local_options_read(const struct cli *cli)
{
    const char *dir = cli_option(cli, "dir");
    const char *classpath = cli_option(cli, "zookeeper-classpath");
    struct local_options options = {
        .brokers = (int32_t)cli_option_number(cli, "brokers", 3, 1, MOST_BROKERS),
        .port = (int32_t)cli_option_number(cli, "port", 9092, 1, UINT16_MAX),
        .zookeeper_port = (int32_t)cli_option_number(cli, "zookeeper-port", 2181, 1, UINT16_MAX),
        .metrics_port =
            (int32_t)cli_option_number(cli, "metrics-port", 0, 1, UINT16_MAX - MOST_BROKERS),
        .dir = dir ? dir : "local-cluster",
        .zookeeper_classpath =
            classpath ? classpath
                      : "/usr/share/java/slf4j-simple.jar:/usr/share/java/zookeeper.jar",
    };
    if (!*options.dir)
        fail("--dir takes a folder's name.");
    check_ports(&options);
    VEC_EACH (option, &cli->options) {
        if (strcmp(option->name, "override") != 0)
            continue;
        if (!strchr(option->value, '='))
            fail("--override takes KEY=VALUE, not '%s'.", option->value);
        VEC_PUSH(&options.overrides, option->value);
    }
    return options;
}
