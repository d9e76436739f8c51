/* Java's login configuration, in which Kafka keeps users and passwords. No I/O.
 *
 *     KafkaServer {
 *         org.apache.kafka.common.security.plain.PlainLoginModule required
 *             username="admin" password="secret" user_admin="secret";
 *     };
 *
 * A file has such sections, and sasl.jaas.config has what lies between the braces. */
#pragma once
#include "wire/base/arena.h"
#include "wire/base/problem.h"
#include "wire/sasl/mechanism.h"

#define JAAS_PLAIN_MODULE "org.apache.kafka.common.security.plain.PlainLoginModule"

struct jaas_option {
    struct jaas_option *next;
    const char *name;
    const char *value;
};

struct jaas_module {
    struct jaas_module *next; /* In the text's order, through all sections. */
    const char *section;      /* Empty in a setting. */
    const char *class_name;
    struct jaas_option *options; /* The last one first. */
};

enum jaas_form {
    JAAS_FILE,
    JAAS_SETTING,
};

/* *modules lives in arena, and is NULL if there are none. The problem starts with "line N: ", and
 * quotes nothing, since any word may be a password. */
bool jaas_parse(struct slice text, enum jaas_form form, struct arena *arena,
                const struct jaas_module **modules, struct problem *problem);

/* NULL if it is absent. */
const char *jaas_option(const struct jaas_module *module, const char *name);

/* Fills in user and password. False if module is NULL, or lacks either. */
bool jaas_identity(const struct jaas_module *module, struct sasl_identity *identity);
