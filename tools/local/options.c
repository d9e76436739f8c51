#include "tools/local/options.h"

#include <getopt.h>

#include "wire/base/slice.h"

enum {
    MOST_BROKERS = 100
};

const char local_usage[] =
    "Usage: odradek local [OPTION]...\n\n"
    "Runs ZooKeeper and a cluster of brokers on this machine, until Ctrl-C.\n\n"
    "  --brokers N                How many brokers (3)\n"
    "  --port PORT                The first broker's port; the others follow it (9092)\n"
    "  --zookeeper-port PORT      ZooKeeper's port (2181)\n"
    "  --dir FOLDER               Where data and logs are kept (local-cluster)\n"
    "  --override KEY=VALUE       A setting for every broker; may be repeated\n"
    "  --zookeeper-classpath JARS ZooKeeper's jars, if they are not Debian's\n";

static bool parse_number(const char *option, int32_t greatest, int32_t *value,
                         struct problem *problem)
{
    return (slice_to_i32(slice_from(optarg), value) && *value >= 1 && *value <= greatest) ||
           problem_set(problem, "%s takes a number from 1 to %d, not \"%s\"", option, greatest,
                       optarg);
}

static bool take_option(int letter, const char *as_given, struct local_options *options,
                        struct problem *problem)
{
    switch (letter) {
    case 'b':
        return parse_number("--brokers", MOST_BROKERS, &options->brokers, problem);
    case 'p':
        return parse_number("--port", UINT16_MAX, &options->port, problem);
    case 'z':
        return parse_number("--zookeeper-port", UINT16_MAX, &options->zookeeper_port, problem);
    case 'd':
        options->dir = optarg;
        return *optarg || problem_set(problem, "--dir takes a folder's name");
    case 'o':
        VEC_PUSH(&options->overrides, optarg);
        return strchr(optarg, '=') ||
               problem_set(problem, "--override takes KEY=VALUE, not \"%s\"", optarg);
    case 'c':
        options->zookeeper_classpath = optarg;
        return true;
    case 'h':
        options->help = true;
        return true;
    case ':':
        return problem_set(problem, "%s needs a value", as_given);
    default:
        return problem_set(problem, "there is no option %s", as_given);
    }
}

static bool check_ports(const struct local_options *options, struct problem *problem)
{
    int32_t last = options->port + options->brokers - 1;
    if (last > UINT16_MAX)
        return problem_set(problem, "%d brokers do not fit from --port %d up", options->brokers,
                           options->port);
    if (options->zookeeper_port >= options->port && options->zookeeper_port <= last)
        return problem_set(problem, "--zookeeper-port %d is among the brokers' ports, %d to %d",
                           options->zookeeper_port, options->port, last);
    return true;
}

bool local_options_parse(int argc, char **argv, struct local_options *options,
                         struct problem *problem)
{
    static const struct option known[] = {
        {"brokers", required_argument, NULL, 'b'},
        {"port", required_argument, NULL, 'p'},
        {"zookeeper-port", required_argument, NULL, 'z'},
        {"dir", required_argument, NULL, 'd'},
        {"override", required_argument, NULL, 'o'},
        {"zookeeper-classpath", required_argument, NULL, 'c'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    *options = (struct local_options){
        .brokers = 3,
        .port = 9092,
        .zookeeper_port = 2181,
        .dir = "local-cluster",
        .zookeeper_classpath = "/usr/share/java/slf4j-simple.jar:/usr/share/java/zookeeper.jar",
    };
    for (int at = 1, letter; (letter = getopt_long(argc, argv, "+:h", known, NULL)) != -1;
         at = optind) {
        if (!take_option(letter, argv[at], options, problem))
            return false;
    }
    if (optind < argc)
        return problem_set(problem, "\"%s\" is not an option", argv[optind]);
    return check_ports(options, problem);
}
