/* A short list of distinct broker ids, borrowed and never changed, so passed by value.
 * All zeroes is the empty list. Results keep the order of the first argument. */
#pragma once
#include "wire/base/arena.h"

struct ids {
    const int32_t *items;
    size_t count;
};

/* Declares id, a pointer to each element. */
#define IDS_EACH(id, list) \
    for (const int32_t *id = (list).items; id && id < (list).items + (list).count; id++)

/* An array of a message, whose count is -1 for null. */
static inline struct ids ids_of(const int32_t *items, int32_t count)
{
    return (struct ids){items, count > 0 ? (size_t)count : 0};
}

/* Lends a list of ids to a message, which is only read. */
#define LEND_IDS(parent, field, list) \
    ((parent)->field = (int32_t *)(list).items, (parent)->field##_count = (int32_t)(list).count)

static inline int32_t ids_first(struct ids list)
{
    INVARIANT(list.count && list.items);
    return list.items[0];
}

bool ids_contain(struct ids list, int32_t id);
bool ids_cover(struct ids list, struct ids part);
bool ids_same_members(struct ids a, struct ids b);
bool ids_equal(struct ids a, struct ids b);
/* Whether a list from outside is what this header promises, and has no negative id. */
bool ids_valid(struct ids list);

struct ids ids_with(struct arena *arena, struct ids list, int32_t id);
struct ids ids_without(struct arena *arena, struct ids list, int32_t id);
struct ids ids_union(struct arena *arena, struct ids a, struct ids b);
struct ids ids_common(struct arena *arena, struct ids a, struct ids b);
struct ids ids_minus(struct arena *arena, struct ids a, struct ids b);

/* Like [1,2,3]. */
const char *ids_text(struct arena *arena, struct ids list);
