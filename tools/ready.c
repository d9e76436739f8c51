/* odradek ready: a health check. */
#include <stdio.h>

#include "os/linux/loop.h"
#include "os/note.h"
#include "tools/commands.h"
#include "tools/probe.h"

enum {
    PATIENCE_MS = 3000
};

static const char usage[] =
    "Usage: odradek ready HOST:PORT\n\n"
    "Exits with 0 if the broker at that address answers and has heard from the controller.\n";

static bool parse_address(const char *text, struct slice *host, int32_t *port)
{
    const char *colon = strrchr(text, ':');
    if (!colon)
        return false;
    *host = (struct slice){text, (size_t)(colon - text)};
    if (host->len >= 2 && text[0] == '[' && colon[-1] == ']')
        *host = (struct slice){text + 1, host->len - 2};
    return host->len && slice_to_i32(slice_from(colon + 1), port) && *port > 0 &&
           *port <= UINT16_MAX;
}

static bool report(const char *address, struct probe_answer answer)
{
    if (answer.err)
        printf("%s is not ready: %s\n", address, os_error_text(answer.err));
    else if (answer.controller_id < 0)
        printf("%s is not ready: it knows of no controller\n", address);
    else
        printf("%s is ready: broker %d is the controller of %d\n", address, answer.controller_id,
               answer.broker_count);
    return answer.controller_id >= 0;
}

int ready_main(int argc, char **argv)
{
    if (argc == 2 && strcmp(argv[1], "--help") == 0) {
        fputs(usage, stdout);
        return EXIT_SUCCESS;
    }
    struct slice host;
    int32_t port;
    if (argc != 2 || !parse_address(argv[1], &host, &port)) {
        fputs(usage, stderr);
        return EXIT_USAGE;
    }
    struct problem problem;
    struct os *os = loop_new(&problem);
    if (!os) {
        fprintf(stderr, "odradek ready: %s\n", problem.text);
        return EXIT_FAILURE;
    }
    struct net net;
    net_init(&net, os);
    char *name = slice_dup(host);
    bool ready = report(argv[1], probe_broker(&net, name, port, PATIENCE_MS));
    free(name);
    net_destroy(&net);
    loop_free(os);
    return ready ? EXIT_SUCCESS : EXIT_FAILURE;
}
