/* Groups and transactions, of which each broker lists those that it coordinates. Going by these
 * lists, unlike FindCoordinator, never creates an internal topic just for looking. */
#pragma once
#include <jansson.h>

#include "tools/cluster/brokers.h"

struct listing {
    const char *noun;    /* Also the key of each row's name. */
    const char *command; /* That prints the list. */
    struct call call;    /* Without a broker. */
    /* Adds a row for each item of a response. Returns whether that was the broker's whole list. */
    bool (*add_rows)(const void *response, json_t *rows);
};

/* The rows by name, each with its "coordinator". Brokers that give no whole list join *silent. */
json_t *listing_gather(struct cli *cli, const struct listing *listing, struct ids *silent);

/* Returns the exit status. */
int listing_print(struct cli *cli, const struct listing *listing, const char *columns);

/* Exits if no broker lists the name. */
int32_t listing_coordinator(struct cli *cli, const struct listing *listing, const char *name);
