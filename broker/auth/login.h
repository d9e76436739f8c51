/* Checks one login, a client's token at a time. None of its hashes is a slow one: it is the client
 * that salts a SCRAM password. State thread only. */
#pragma once
#include "cluster/client_configs.h"
#include "config/logins.h"
#include "wire/sasl/scram.h"

/* Where the users are. */
struct login_realm {
    struct os *os;
    const struct listener_logins *listener;
    const struct client_configs *scram_users;
    const char *cluster_id;
};

struct login {
    enum sasl_mechanism mechanism;
    struct scram_exchange scram; /* Its arena serves PLAIN too. */
    bool challenged;
    /* Null unless such a user exists, as a name that is none may be a mistyped password. */
    struct slice user;
};

enum login_outcome {
    LOGIN_GOES_ON,
    LOGIN_ACCEPTED,
    LOGIN_REFUSED,
};

/* Its texts last until login_free(). */
struct login_step {
    enum login_outcome outcome;
    struct slice token; /* For the client, unless it is refused. */
    const char *cause; /* Of a refusal. Not for the client, who must not learn which users exist. */
};

struct login *login_new(enum sasl_mechanism mechanism);
struct login_step login_take_token(struct login *login, const struct login_realm *realm,
                                   struct slice token);
/* Accepts NULL. */
void login_free(struct login *login);
