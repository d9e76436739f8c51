/* The notation of the table, whose rows are in rows_*.c. */
#pragma once
#include "config/config.h"
#include "config/table.h"

/* Each ends in a section without a title. */
extern const struct setting_section broker_sections[];
extern const struct setting_section limit_sections[];
extern const struct setting_section sasl_sections[];
extern const struct setting_section tls_sections[];
extern const struct setting_section acl_sections[];
extern const struct setting_section secret_sections[];
extern const struct setting_section topic_sections[];
extern const struct setting_section foreign_sections[];

#define SECTION(title, rows)        \
    {                               \
        title, rows, COUNT_OF(rows) \
    }

/* clang-format off */
#define FIELD_KIND_OF(member)  \
    _Generic(member,           \
        bool: FIELD_BOOL,      \
        int32_t: FIELD_I32,    \
        int64_t: FIELD_I64,    \
        unsigned: FIELD_ENUM,  \
        double: FIELD_DOUBLE,  \
        const char *: FIELD_TEXT, \
        struct throttled_replicas: FIELD_REPLICAS)
/* clang-format on */

#define FIELD_OF(owner, kafka_type, member)                                     \
    .type = SETTING_##kafka_type, .field = FIELD_KIND_OF(((owner *)0)->member), \
    .offset = offsetof(owner, member)
#define BROKER_FIELD(kafka_type, member) FIELD_OF(struct broker_config, kafka_type, member)
#define TOPIC_FIELD(kafka_type, member) FIELD_OF(struct topic_config, kafka_type, member)

#define AT_LEAST(lowest) .has_min = true, .min = (lowest)
#define BETWEEN(lowest, highest) AT_LEAST(lowest), .has_max = true, .max = (highest)
#define CHOICES(...)                 \
    .choices = (const char *const[]) \
    {                                \
        __VA_ARGS__, NULL            \
    }

#define INT_LIMIT "2147483647"
#define LONG_LIMIT "9223372036854775807"
