/* One row of the table of settings. Parsing, validation, DescribeConfigs and the reference page
 * all read it. */
#pragma once
#include "wire/base/arena.h"
#include "wire/base/buf.h"
#include "wire/base/problem.h"

/* Kafka's numbers. */
enum setting_type {
    SETTING_BOOLEAN = 1,
    SETTING_STRING,
    SETTING_INT,
    SETTING_SHORT,
    SETTING_LONG,
    SETTING_DOUBLE,
    SETTING_LIST,
    SETTING_CLASS,
    SETTING_PASSWORD,
};

enum setting_support {
    SETTING_HONOURED,
    SETTING_NO_EFFECT,   /* Has no meaning here: accepted, with a note. */
    SETTING_UNSUPPORTED, /* Any value but the default is refused. */
};

enum field_kind {
    FIELD_NONE,
    FIELD_BOOL,
    FIELD_I32,
    FIELD_I64,
    FIELD_ENUM, /* The index among the choices; for a list, a bit for each. */
    FIELD_DOUBLE,
    FIELD_TEXT,
    FIELD_REPLICAS,
};

struct setting {
    const char *name;       /* For brokers; NULL if only topics have it. */
    const char *topic_name; /* For topics; NULL if only brokers have it. */
    const char *default_text;
    const char *doc; /* Of one that is not honoured, why not. */

    const char *fallback; /* The setting that gives the value while this has none. */
    int64_t unit_ms;      /* Of a fallback that counts in another unit. */

    int64_t min; /* Each bound counts only with its flag. */
    int64_t max;
    const char *const *choices; /* Ends in NULL. */
    bool (*accepts)(struct slice text);
    const char *allowed; /* What accepts() wants, in words. */

    size_t offset; /* In struct topic_config if there is a topic_name, else in broker_config. */
    enum field_kind field;
    enum setting_type type;
    enum setting_support support;
    bool has_min;
    bool has_max;
    bool any_case;
    bool dynamic;      /* May change while the broker runs. */
    bool per_listener; /* See listener_settings.h. */
    bool unlisted;     /* DescribeConfigs shows it only when it is set. */
};

/* The problem says what is allowed, and names neither key nor value. */
bool setting_check(const struct setting *setting, struct slice text, struct problem *problem);

/* What setting_check() wants, such as "a whole number from 1 to 9". */
void setting_print_allowed(const struct setting *setting, struct buf *out);

/* The rest take a text that passed the check, or NULL. */
int64_t setting_integer(const struct setting *setting, const char *text);
/* Fills the field, if there is one. A text is borrowed; a list comes from arena. */
void setting_store(const struct setting *setting, const char *text, void *config,
                   struct arena *arena);
/* As Kafka prints the value. */
const char *setting_canonical(const struct setting *setting, const char *text, struct arena *arena);

/* False unless all of text is a finite number. */
bool setting_parse_double(struct slice text, double *value);
/* As Java prints it: the fewest digits that read back the same, and at least one decimal. */
const char *setting_format_double(double value, struct arena *arena);

/* Takes the next item, trimmed, off a comma-separated list. Start from list_text_items(). */
bool list_text_next(struct slice *rest, struct slice *item);
struct slice list_text_items(struct slice text);
