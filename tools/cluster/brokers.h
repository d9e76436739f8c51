/* A command's connections to the brokers, with requests that wait for their answer. */
#pragma once
#include "tools/cli/command.h"
#include "wire/errors.h"
#include "wire/messages.h"
#include "zk/ids.h"

/* Finds the brokers, unless that is done: from -b, or from their registrations in ZooKeeper. */
bool brokers_try(struct cli *cli, struct problem *problem);
/* Exits if that fails. */
void brokers_find(struct cli *cli);

/* Asks any broker about one topic, about all for NULL, or about none for "". Returns NULL if none
 * answers. */
const struct metadata_response *brokers_metadata(struct cli *cli, const char *topic,
                                                 struct arena *arena, struct problem *problem);

struct call {
    int32_t broker_id;
    int16_t api;
    int16_t version;
    const void *body;
    int64_t timeout_ms;  /* 0 for a few seconds. */
    struct arena *arena; /* For the answer; NULL for the run's. */
};

/* The API's response, or NULL. A broker that has failed once is not waited for again. */
const void *brokers_try_call(struct cli *cli, struct call call, struct problem *problem);
/* Exits if that fails. */
const void *brokers_call(struct cli *cli, struct call call);

/* Each exits if there is none. */
int32_t brokers_controller(struct cli *cli);
int32_t brokers_any(struct cli *cli);
struct ids brokers_live(struct cli *cli);

/* A setting of the broker that answered last, or NULL. */
const char *brokers_setting(struct cli *cli, const char *name);

/* Exits if code is an error, with the broker's own words where it gave any. */
PRINTF_LIKE(3) void brokers_check(int16_t code, struct slice message, const char *format, ...);

/* Accepts a run without connections. */
void brokers_close(struct cli *cli);
