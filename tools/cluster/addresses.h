/* Where the cluster is: by the options, else by the environment or the client properties, else
 * on this machine. */
#pragma once
#include "config/addresses.h"
#include "tools/cli/command.h"

#define DEFAULT_ZOOKEEPER "localhost:2181"
#define DEFAULT_BOOTSTRAP "localhost:9092"

enum {
    BROKER_PORT = 9092
};

/* NULL if the user named none. An option of either kind overrules both variables. */
const char *named_zookeeper(const struct cli *cli);
const char *named_bootstrap(const struct cli *cli);

struct server {
    const char *host;
    int32_t port;
};

struct servers_list {
    struct server *items;
    size_t count;
};

/* Exits unless text is like host:port,host. */
struct servers_list servers_parse(struct cli *cli, const char *text, int32_t default_port);

enum {
    OTHER_CLUSTER = 1,
    NOT_JOINED,
};

/* Why connecting failed, with one of those or a negative errno, in words. */
const char *connect_error_text(int err);
/* Likewise for a broker, which may have refused the credentials or the lack of them. */
const char *broker_error_text(const struct cli *cli, int err);
