#include "auth/login.h"

#include "os/note.h"
#include "wire/sasl/plain.h"

static const char malformed[] = "its message is not one of that mechanism";
static const char for_another[] = "it asked to act for another user";

static struct login_step refuse(const char *cause)
{
    return (struct login_step){LOGIN_REFUSED, .cause = cause};
}

static struct login_step refuse_password(const struct login *login)
{
    return refuse(login->user.data ? "the password is wrong" : "that mechanism has no such user");
}

static struct login_step take_plain(struct login *login, const struct login_realm *realm,
                                    struct slice token)
{
    struct plain_message message;
    if (!plain_parse(token, &message) || !message.user.len || !message.password.len)
        return refuse(malformed);
    const char *expected = map_get(&realm->listener->plain_passwords, message.user);
    if (expected)
        login->user = arena_copy(&login->scram.arena, message.user);
    if (!plain_passwords_equal(message.password, slice_from(expected ? expected : "")))
        return refuse_password(login);
    if (message.acts_for.len && !slice_equal(message.acts_for, message.user))
        return refuse(for_another);
    return (struct login_step){LOGIN_ACCEPTED, .token = SLICE("")};
}

/* A user who does not exist is challenged like any other, with the same salt each time and on each
 * broker. No proof matches an empty key. */
static struct scram_credential decoy_for(struct login *login, const struct login_realm *realm)
{
    struct arena *arena = &login->scram.arena;
    struct slice seed = arena_printf(arena, "%s %d %s", realm->cluster_id, login->mechanism,
                                     login->scram.user.data);
    return (struct scram_credential){.salt = scram_word(arena, seed),
                                     .iterations = SCRAM_LEAST_ITERATIONS};
}

static struct scram_credential find_credential(struct login *login, const struct login_realm *realm)
{
    struct scram_exchange *scram = &login->scram;
    struct scram_credential decoy = decoy_for(login, realm);
    const char *mechanism = sasl_mechanism_name(login->mechanism);
    const struct overrides *settings = client_configs_user(realm->scram_users, scram->user);
    const char *text = settings ? overrides_get(settings, mechanism) : NULL;
    if (!text)
        return decoy;
    struct scram_credential credential;
    if (!scram_credential_parse(&scram->arena, login->mechanism, slice_from(text), &credential) ||
        credential.iterations < SCRAM_LEAST_ITERATIONS) {
        note_warn(
            realm->os,
            "the %s credential of the user %s is malformed or too weak; set the password anew",
            mechanism, scram->user.data);
        return decoy;
    }
    login->user = scram->user;
    return credential;
}

static struct login_step challenge(struct login *login, const struct login_realm *realm,
                                   struct slice token)
{
    struct scram_exchange *scram = &login->scram;
    if (!scram_read_client_first(scram, token))
        return refuse(malformed);
    if (scram->names_token)
        return refuse("it showed a delegation token, and this broker has none");
    if (scram->acts_for.len && !slice_equal(scram->acts_for, scram->user))
        return refuse(for_another);

    struct scram_credential credential = find_credential(login, realm);
    uint64_t seed[] = {os_random(realm->os), os_random(realm->os)};
    login->challenged = true;
    return (struct login_step){LOGIN_GOES_ON,
                               .token = scram_write_server_first(
                                   scram, &credential, scram_word(&scram->arena, SLICE_OF(seed)))};
}

struct login *login_new(enum sasl_mechanism mechanism)
{
    struct login *login = NEW(struct login);
    login->mechanism = login->scram.mechanism = mechanism;
    return login;
}

struct login_step login_take_token(struct login *login, const struct login_realm *realm,
                                   struct slice token)
{
    if (login->mechanism == SASL_PLAIN)
        return take_plain(login, realm, token);
    if (!login->challenged)
        return challenge(login, realm, token);
    struct slice signature = scram_check_client_final(&login->scram, token);
    if (!signature.data || !login->user.data)
        return refuse_password(login);
    return (struct login_step){LOGIN_ACCEPTED, .token = signature};
}

void login_free(struct login *login)
{
    if (login)
        arena_free(&login->scram.arena);
    free(login);
}
