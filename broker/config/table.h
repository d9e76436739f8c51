/* Every setting of Kafka 3.9, and ours. */
#pragma once
#include "config/setting.h"

#define LISTENER_PREFIX "listener.name."

enum {
    SETTING_NAME_LIMIT = 256
};

struct setting_section {
    const char *title;
    const struct setting *rows;
    size_t count;
};

/* NULL past the last. */
const struct setting_section *setting_section_at(size_t index);

struct setting_cursor {
    size_t sections_begun;
    const struct setting *next;
    const struct setting *end; /* Of the last section begun. */
};

/* Starts from all zeroes, and gives NULL at the end. */
const struct setting *setting_next(struct setting_cursor *cursor);

enum setting_scope {
    SCOPE_BROKER,
    SCOPE_TOPIC,
};

/* NULL if the scope does not have it. */
const char *setting_name_in(const struct setting *setting, enum setting_scope scope);

/* NULL if unknown. A listener's own name for a setting gives that setting. */
const struct setting *setting_find(enum setting_scope scope, struct slice name);

/* NULL if it has none. */
const struct setting *setting_fallback(const struct setting *setting);

/* The name that someone who wrote this unknown one probably meant, or NULL. */
const char *setting_suggest(enum setting_scope scope, struct slice name);

/* Finds and checks one setting. The problem is a whole sentence, with key and value. */
const struct setting *setting_accept(enum setting_scope scope, struct slice name,
                                     struct slice value, struct problem *problem);
