#include "config/zookeeper_login.h"

#include "config/jaas.h"
#include "config/state.h"

#define CLIENT_SECTION "Client"

bool zookeeper_logins_parse(struct slice text, struct arena *arena, const char *const **logins)
{
    const char **found = ARENA_NEW(arena, const char *, text.len / 2 + 1);
    size_t count = 0;
    for (struct slice login; slice_split(&text, ' ', &login);) {
        if (!login.len)
            continue;
        const char *colon = memchr(login.data, ':', login.len);
        if (!colon || colon == login.data || colon == login.data + login.len - 1)
            return false;
        found[count++] = arena_copy(arena, login).data;
    }
    found[count] = NULL;
    *logins = count ? found : NULL;
    return true;
}

static void warn(struct config_state *state, const char *text)
{
    VEC_PUSH(&state->remarks, (struct remark){NOTE_WARN, text});
}

/* Kafka's place for the login. */
static void read_client_section(struct broker_config *config)
{
    struct config_state *state = config->state;
    const struct jaas_module *module = state->jaas_file;
    while (module && strcmp(module->section, CLIENT_SECTION) != 0)
        module = module->next;
    if (!module)
        return;
    struct sasl_identity identity;
    if (!jaas_identity(module, &identity)) {
        warn(state,
             "The " CLIENT_SECTION " section of the JAAS file is ignored: this broker can log in "
             "to ZooKeeper only with a username and a password.");
        return;
    }
    const char **logins = ARENA_NEW(&state->arena, const char *, 2);
    logins[0] = arena_printf(&state->arena, "%s:%s", identity.user, identity.password).data;
    logins[1] = NULL;
    config->zookeeper_logins = logins;
    warn(state, "The password in the " CLIENT_SECTION " section of the JAAS file goes to ZooKeeper "
                "in plain text, by its digest scheme and not by SASL. Give this broker another "
                "in " ZOOKEEPER_LOGIN_KEY ".");
}

bool config_read_zookeeper_login(struct broker_config *config, struct problem *problem)
{
    struct config_state *state = config->state;
    if (!zookeeper_logins_parse(slice_from(config_text_of(state, ZOOKEEPER_LOGIN_KEY)),
                                &state->arena, &config->zookeeper_logins))
        return config_blame(state, ZOOKEEPER_LOGIN_KEY, problem, "must be " ZOOKEEPER_LOGIN_FORM);
    if (!config->zookeeper_logins)
        read_client_section(config);
    return config->zookeeper_logins || !config->zookeeper_set_acl ||
           config_blame(state, "zookeeper.set.acl", problem,
                        "needs a login for the znodes to belong to. Set " ZOOKEEPER_LOGIN_KEY
                        "=USER:PASSWORD, the same on every broker");
}
