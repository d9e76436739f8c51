/* SCRAM's users. They are reached through a broker if the user named one, and otherwise straight in
 * ZooKeeper, which works before any broker has run. Each call exits if it fails. */
#pragma once
#include "tools/cli/command.h"
#include "wire/sasl/mechanism.h"

struct scram_user {
    struct slice name;
    enum sasl_mechanism mechanism;
    int32_t iterations;
};

typedef VEC(struct scram_user) scram_users;

/* An entry for each credential, in no set order. The caller frees it. */
scram_users users_list(struct cli *cli);

struct credential_change {
    enum sasl_mechanism mechanism;
    struct slice salted_password; /* Null to delete the credential. */
    struct slice salt;
    int32_t iterations;
};

/* All or none. */
void users_change(struct cli *cli, struct slice name, const struct credential_change *changes,
                  size_t count);
