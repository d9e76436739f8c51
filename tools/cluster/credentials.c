#include "tools/cluster/credentials.h"

#include <strings.h>

#include "config/jaas.h"
#include "config/table.h"
#include "net/tls/door.h"
#include "os/linux/loop.h"
#include "os/linux/settings_file.h"
#include "tools/cli/output.h"
#include "wire/base/nearest.h"

#define PROTOCOL_KEY "security.protocol"
#define MECHANISM_KEY "sasl.mechanism"
#define JAAS_KEY "sasl.jaas.config"

static const char *const client_keys[] = {PROTOCOL_KEY, MECHANISM_KEY, "bootstrap.servers"};

/* People also have kcat's file at hand. */
static const struct {
    const char *name;
    const char *advice;
} librdkafka_keys[] = {
    {"ssl.ca.location", "ssl.truststore.location, with ssl.truststore.type=PEM"},
    {"ssl.certificate.location", "ssl.keystore.location for one file with key and certificate"},
    {"ssl.key.location", "ssl.keystore.location for one file with key and certificate"},
    {"sasl.username", JAAS_KEY},
    {"sasl.password", JAAS_KEY},
};

const char *credentials_setting(const struct cli *cli, const char *name)
{
    const char *value =
        cli->credentials ? properties_get(&cli->credentials->properties, name) : NULL;
    return value && *value ? value : NULL;
}

const char *credentials_protocol(const struct cli *cli)
{
    return cli->credentials ? cli->credentials->protocol : "PLAINTEXT";
}

static bool is_about_security(struct slice key)
{
    return slice_starts_with(key, SLICE("ssl.")) || slice_starts_with(key, SLICE("sasl.")) ||
           slice_starts_with(key, SLICE("security."));
}

/* The file may be a producer's or a consumer's, whose other settings mean nothing to a command. */
static void check_entry(const char *path, const struct property *entry)
{
    struct slice key = slice_from(entry->key);
    struct nearest nearest = nearest_to(key);
    for (size_t i = 0; i < COUNT_OF(client_keys); i++) {
        if (slice_is(key, client_keys[i]))
            return;
        nearest_offer(&nearest, client_keys[i]);
    }
    for (size_t i = 0; i < COUNT_OF(librdkafka_keys); i++) {
        if (slice_is(key, librdkafka_keys[i].name))
            fail("%s:%d: %s is a setting of librdkafka. Use %s.", path, entry->line, entry->key,
                 librdkafka_keys[i].advice);
    }

    struct problem why;
    if (setting_find(SCOPE_BROKER, key)) {
        if (is_about_security(key) &&
            !setting_accept(SCOPE_BROKER, key, slice_from(entry->value), &why))
            fail("%s:%d: %s", path, entry->line, why.text);
        return;
    }
    const char *meant = nearest.best ? nearest.best : setting_suggest(SCOPE_BROKER, key);
    if (meant && (nearest.best || is_about_security(slice_from(meant))))
        fail("%s:%d: there is no setting %s. Did you mean %s?", path, entry->line, entry->key,
             meant);
    if (is_about_security(key))
        fail("%s:%d: there is no setting %s. Remove it.", path, entry->line, entry->key);
}

static const char *read_protocol(const struct cli *cli)
{
    static const char *const protocols[] = {"PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"};
    const struct credentials *credentials = cli->credentials;
    const char *written = credentials_setting(cli, PROTOCOL_KEY);
    for (size_t i = 0; written && i < COUNT_OF(protocols); i++) {
        if (strcasecmp(written, protocols[i]) == 0)
            return protocols[i];
    }
    bool needs_one = written != NULL;
    VEC_EACH (entry, &credentials->properties.entries)
        needs_one |= is_about_security(slice_from(entry->key));
    if (needs_one)
        fail("%s: set " PROTOCOL_KEY " to PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL.",
             credentials->path);
    return protocols[0];
}

static void read_login(struct cli *cli)
{
    struct credentials *credentials = cli->credentials;
    if (!sasl_mechanism_find(slice_from(credentials_setting(cli, MECHANISM_KEY)),
                             &credentials->login.mechanism))
        fail("%s: set " MECHANISM_KEY " to one of " SASL_MECHANISM_NAMES ".", credentials->path);

    const char *text = credentials_setting(cli, JAAS_KEY);
    const struct jaas_module *module = NULL;
    struct problem why;
    if (text && !jaas_parse(slice_from(text), JAAS_SETTING, &cli->arena, &module, &why))
        fail("%s: " JAAS_KEY " is not valid JAAS: %s", credentials->path, why.text);
    if (!jaas_identity(module, &credentials->login))
        fail("%s: set " JAAS_KEY " to a login module with a username and a password.",
             credentials->path);
    cli->net->login = &credentials->login;
}

static const char *look_up(const void *arg, const char *name)
{
    return properties_get(arg, name);
}

static void read_tls(struct cli *cli)
{
    struct problem why;
    struct tls_context *context =
        tls_context_load(cli->os, look_up, &cli->credentials->properties, TLS_CLIENT, &why);
    if (!context)
        fail("%s: %s.", cli->credentials->path, why.text);
    cli->net->tls_client = tls_door_new(cli->net, NULL, context);
}

void credentials_load(struct cli *cli)
{
    const char *path = cli_option(cli, "command-config");
    if (!path)
        path = getenv("ODRADEK_COMMAND_CONFIG");
    if (!path || !*path)
        return;

    struct credentials *credentials = cli->credentials = NEW(struct credentials);
    credentials->path = path;
    struct buf text = {0};
    struct problem why;
    bool valid = settings_file_read(path, &text, &why) &&
                 properties_parse(&credentials->properties, path, buf_slice(&text), &why);
    buf_free(&text);
    if (!valid)
        fail("%s", why.text);
    VEC_EACH (entry, &credentials->properties.entries)
        check_entry(path, entry);

    credentials->protocol = read_protocol(cli);
    if (strstr(credentials->protocol, "SASL"))
        read_login(cli);
    if (strstr(credentials->protocol, "SSL"))
        read_tls(cli);
}

void credentials_free(struct cli *cli)
{
    if (!cli->credentials)
        return;
    while (cli->os->jobs_running) /* Handshakes with the brokers that were slower to answer. */
        loop_turn(cli->os);
    tls_door_free(cli->net->tls_client);
    properties_free(&cli->credentials->properties);
    free(cli->credentials);
}
