#include "tools/cluster/addresses.h"

#include <errno.h>

#include "config/setting.h"
#include "os/note.h"
#include "tools/cli/output.h"
#include "tools/cluster/credentials.h"

static const char *named(const struct cli *cli, const char *option, const char *variable)
{
    if (cli_option(cli, "zookeeper") || cli_option(cli, "bootstrap"))
        return cli_option(cli, option);
    const char *value = getenv(variable);
    return value && *value ? value : NULL;
}

const char *named_zookeeper(const struct cli *cli)
{
    return named(cli, "zookeeper", "ODRADEK_ZOOKEEPER");
}

const char *named_bootstrap(const struct cli *cli)
{
    const char *servers = named(cli, "bootstrap", "ODRADEK_BOOTSTRAP");
    return servers || named_zookeeper(cli) ? servers
                                           : credentials_setting(cli, "bootstrap.servers");
}

struct servers_list servers_parse(struct cli *cli, const char *text, int32_t default_port)
{
    struct servers_list list = {ARENA_NEW(&cli->arena, struct server, strlen(text) / 2 + 1), 0};
    for (struct slice rest = slice_from(text), item; list_text_next(&rest, &item);) {
        struct address address;
        if (!address_parse(item, &address) || address.host.len == 0 || address.port == 0)
            fail("'%s' is not a list of HOST:PORT, such as localhost:%d.", text, default_port);
        list.items[list.count++] =
            (struct server){arena_copy(&cli->arena, address.host).data,
                            address.port == NO_PORT ? default_port : address.port};
    }
    return list;
}

const char *connect_error_text(int err)
{
    switch (err) {
    case OTHER_CLUSTER:
        return "the one there belongs to another cluster";
    case NOT_JOINED:
        return "it has not joined its cluster yet";
    case -ENXIO:
        return "the name is unknown";
    case -ETIMEDOUT:
        return "it does not answer";
    case -ECONNREFUSED:
        return "nothing listens there";
    case -ECONNRESET:
        return "it closed the connection";
    case -EBADMSG:
        return "it does not speak Kafka's protocol";
    default:
        return os_error_text(err);
    }
}

const char *broker_error_text(const struct cli *cli, int err)
{
    if (err == -EACCES && *cli->net->refusal.text)
        return cli->net->refusal.text;
    if (err == -ECONNRESET)
        return "it closed the connection; if it is secured, " CREDENTIALS_HINT;
    return connect_error_text(err);
}
