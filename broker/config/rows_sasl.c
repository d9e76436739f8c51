/* The settings of logins. */
#include "config/rows.h"

static const struct setting logins[] = {
    {.name = "sasl.enabled.mechanisms",
     .type = SETTING_LIST,
     .default_text = "GSSAPI",
     .per_listener = true,
     .doc = "What SASL listeners offer, among " SASL_MECHANISM_NAMES
            ". Any other, such as the default, stops the start."},
    {.name = "sasl.mechanism.inter.broker.protocol",
     .type = SETTING_STRING,
     .default_text = "GSSAPI",
     .doc = "The one with which brokers log in to each other, if their listener uses SASL."},
    {.name = "sasl.jaas.config",
     .type = SETTING_PASSWORD,
     .per_listener = true,
     .doc = "A login module with PLAIN's users and the broker's own login. Write it as "
            "listener.name.LISTENER.MECHANISM.sasl.jaas.config, in lower case."},
    {.name = "odradek.jaas.file",
     .type = SETTING_STRING,
     .doc = "A JAAS file, read at the start. Without this, the one that "
            "-Djava.security.auth.login.config names in KAFKA_OPTS."},
    {.name = "connections.max.reauth.ms",
     .type = SETTING_LONG,
     .default_text = "0",
     .per_listener = true,
     .doc = "How long a login lasts before its connection must log in again. 0 for ever. A "
            "listener's mechanism may have its own."},
    {.name = "connection.failed.authentication.delay.ms",
     BROKER_FIELD(INT, connection_failed_authentication_delay_ms),
     .default_text = "100",
     AT_LEAST(0),
     .doc = "How long a failed login waits for its answer."},
};

const struct setting_section sasl_sections[] = {
    SECTION("Logins", logins),
    {0},
};
