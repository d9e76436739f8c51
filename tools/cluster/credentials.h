/* How a command gets in to brokers that ask for TLS or a login: from the file of properties that
 * Kafka's own tools take as --command-config. */
#pragma once
#include "config/properties.h"
#include "tools/cli/command.h"

#define CREDENTIALS_HINT "give --command-config a file with its security.protocol"

struct credentials {
    const char *path;
    struct properties properties;
    const char *protocol;
    struct sasl_identity login;
};

/* Reads the file that the user named, if any, and makes cli->net use it. Exits on a mistake. */
void credentials_load(struct cli *cli);

/* PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL. */
const char *credentials_protocol(const struct cli *cli);

/* NULL if it is unset or empty, or there is no file. */
const char *credentials_setting(const struct cli *cli, const char *name);

/* Once the connections to the brokers are closed. */
void credentials_free(struct cli *cli);
