#include "config/stored_passwords.h"

#include "config/seal.h"
#include "config/state.h"
#include "config/table.h"

#define SECRET_KEY "password.encoder.secret"
#define OLD_SECRET_KEY "password.encoder.old.secret"

static bool is_password(struct slice name)
{
    const struct setting *setting = setting_find(SCOPE_BROKER, name);
    return setting && setting->type == SETTING_PASSWORD;
}

/* NULL if it is unset or empty. */
static const char *text_of(const struct broker_config *config, const char *key)
{
    const char *text = config_text_of(config->state, key);
    return text && *text ? text : NULL;
}

static struct seal_recipe recipe_of(const struct broker_config *config)
{
    struct seal_recipe recipe = {
        .cipher = slice_from(text_of(config, "password.encoder.cipher.algorithm")),
        .key_factory = slice_from(text_of(config, "password.encoder.keyfactory.algorithm")),
    };
    INVARIANT(
        slice_to_i32(slice_from(text_of(config, "password.encoder.key.length")), &recipe.key_bits));
    INVARIANT(slice_to_i32(slice_from(text_of(config, "password.encoder.iterations")),
                           &recipe.iterations));
    return recipe;
}

struct slice stored_form_of(const struct broker_config *config, struct slice name,
                            struct slice value, struct arena *arena, struct problem *problem)
{
    if (!is_password(name))
        return value;
    const char *secret = text_of(config, SECRET_KEY);
    if (secret)
        return seal_password(arena, recipe_of(config), secret, value);
    problem_set(problem,
                "%.*s would be stored unencrypted. Set " SECRET_KEY " in the broker's file first.",
                SLICE_ARGS(name));
    return SLICE_NULL;
}

struct slice stored_value_of(const struct broker_config *config, const struct override *entry,
                             struct arena *arena, struct problem *problem)
{
    struct slice stored = slice_from(entry->value);
    if (!is_password(slice_from(entry->name)))
        return stored;
    struct slice password = seal_open(arena, stored, text_of(config, SECRET_KEY));
    if (!password.data)
        password = seal_open(arena, stored, text_of(config, OLD_SECRET_KEY));
    if (!password.data)
        problem_set(problem,
                    "%s cannot be decrypted. Set " SECRET_KEY " or " OLD_SECRET_KEY
                    " to the secret under which it was stored.",
                    entry->name);
    return password;
}

bool stored_passwords_renew(const struct broker_config *config, struct overrides *settings)
{
    const char *secret = text_of(config, SECRET_KEY), *old = text_of(config, OLD_SECRET_KEY);
    struct arena arena = {0};
    bool renewed = false;
    for (size_t i = 0; secret && old && i < settings->entries.count; i++) {
        struct slice name = arena_copy(&arena, slice_from(settings->entries.items[i].name));
        struct slice stored = slice_from(settings->entries.items[i].value);
        if (!is_password(name) || seal_open(&arena, stored, secret).data)
            continue;
        struct slice password = seal_open(&arena, stored, old);
        if (!password.data)
            continue;
        overrides_set(settings, name, seal_password(&arena, recipe_of(config), secret, password));
        renewed = true;
    }
    arena_free(&arena);
    return renewed;
}
