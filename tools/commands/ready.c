/* odradek ready: a health check. */
#include <stdio.h>

#include "tools/cli/output.h"
#include "tools/cluster/addresses.h"
#include "tools/commands.h"
#include "tools/probe.h"

enum {
    PATIENCE_MS = 3000
};

static bool report(const struct cli *cli, const char *address, struct probe_answer answer)
{
    if (answer.err)
        printf("%s is not ready: %s\n", address, broker_error_text(cli, answer.err));
    else if (answer.controller_id < 0)
        printf("%s is not ready: it knows of no controller\n", address);
    else
        printf("%s is ready: broker %d is the controller of %d broker%s\n", address,
               answer.controller_id, answer.broker_count, plural((size_t)answer.broker_count));
    return answer.controller_id >= 0;
}

static int run(struct cli *cli)
{
    const char *address = cli_argument(cli, 0);
    struct server broker = servers_parse(cli, address, BROKER_PORT).items[0];
    bool ready =
        report(cli, address, probe_broker(cli->net, broker.host, broker.port, PATIENCE_MS));
    return ready ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct command ready_command = {
    .name = "ready",
    .arguments = "HOST:PORT",
    .summary = "Succeed if a broker answers and has heard from the controller",
    .example = "ready localhost:9092",
    .names_own_cluster = true,
    .names_broker = true,
    .text_only = true,
    .run = run,
};
