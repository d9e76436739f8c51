#include "config/protocol.h"

/* Oldest first. 2.8-IV0 was never released, and its orders carry no topic ids. */
/* clang-format off */
static const struct protocol_level levels[] = {
    {"2.8-IV1", 5, 7, 3, 12, 6, 1, false, false, true},
    {"3.0-IV0", 5, 7, 3, 12, 6, 1, true, false, true},
    {"3.0-IV1", 5, 7, 3, 12, 7, 1, true, false, false},
    {"3.1-IV0", 5, 7, 3, 13, 7, 1, true, false, false},
    {"3.2-IV0", 6, 7, 3, 13, 7, 1, true, true, false},
    {"3.3-IV0", 6, 7, 3, 13, 7, 2, true, true, false},
    {"3.3-IV1", 6, 7, 3, 13, 7, 2, true, true, false},
    {"3.3-IV2", 6, 7, 3, 13, 7, 2, true, true, false},
    {"3.3-IV3", 6, 7, 3, 13, 7, 2, true, true, false},
    {"3.4-IV0", 7, 8, 4, 13, 7, 2, true, true, false},
    {"3.5-IV0", 7, 8, 4, 14, 8, 2, true, true, false},
    {"3.5-IV1", 7, 8, 4, 15, 8, 2, true, true, false},
    {"3.5-IV2", 7, 8, 4, 15, 8, 2, true, true, false},
    {"3.6-IV0", 7, 8, 4, 15, 8, 2, true, true, false},
    {"3.6-IV1", 7, 8, 4, 15, 8, 2, true, true, false},
    {"3.6-IV2", 7, 8, 4, 15, 8, 2, true, true, false},
    {"3.7-IV0", 7, 8, 4, 15, 8, 2, true, true, false},
    {"3.7-IV1", 7, 8, 4, 15, 8, 2, true, true, false},
    {"3.7-IV2", 7, 8, 4, 15, 8, 2, true, true, false},
    {"3.7-IV3", 7, 8, 4, 15, 8, 2, true, true, false},
    {"3.7-IV4", 7, 8, 4, 16, 8, 2, true, true, false},
    {"3.8-IV0", 7, 8, 4, 16, 8, 2, true, true, false},
    {"3.9-IV0", 7, 8, 4, 17, 9, 2, true, true, false},
};
/* clang-format on */

/* Like Kafka, heeds nothing from a second dot on. */
static struct slice without_patch(struct slice text)
{
    size_t dots = 0;
    for (size_t i = 0; i < text.len; i++) {
        if (text.data[i] == '.' && ++dots == 2)
            return (struct slice){text.data, i};
    }
    return text;
}

const struct protocol_level *protocol_find(struct slice text)
{
    struct slice wanted = without_patch(text);
    for (size_t i = COUNT_OF(levels); i-- > 0;) {
        struct slice release = {levels[i].name, strcspn(levels[i].name, "-")};
        if (slice_is(wanted, levels[i].name) || slice_equal(wanted, release))
            return &levels[i];
    }
    return NULL;
}

bool protocol_allows_format(const struct protocol_level *protocol, const char *release)
{
    static const char *const before_format_2[] = {"0.8", "0.9", "0.10"};
    for (size_t i = 0; release && i < COUNT_OF(before_format_2); i++) {
        if (slice_starts_with(slice_trim(slice_from(release)), slice_from(before_format_2[i])))
            return !protocol->heeds_message_format;
    }
    return true;
}
