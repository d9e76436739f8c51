#include "zk/ids.h"

#include "wire/base/alloc.h"
#include "wire/base/buf.h"

bool ids_contain(struct ids list, int32_t id)
{
    IDS_EACH (member, list) {
        if (*member == id)
            return true;
    }
    return false;
}

bool ids_cover(struct ids list, struct ids part)
{
    IDS_EACH (id, part) {
        if (!ids_contain(list, *id))
            return false;
    }
    return true;
}

bool ids_same_members(struct ids a, struct ids b)
{
    return a.count == b.count && ids_cover(a, b);
}

bool ids_equal(struct ids a, struct ids b)
{
    return a.count == b.count &&
           (!a.count || memcmp(a.items, b.items, a.count * sizeof *a.items) == 0);
}

static int compare_ids(const void *a, const void *b)
{
    int32_t left = *(const int32_t *)a, right = *(const int32_t *)b;
    return (left > right) - (left < right);
}

/* Sorts, as a list from outside may be long. */
bool ids_valid(struct ids list)
{
    if (!list.count)
        return true;
    int32_t *sorted = xmemdup(list.items, list.count * sizeof *sorted);
    qsort(sorted, list.count, sizeof *sorted, compare_ids);
    bool valid = sorted[0] >= 0;
    for (size_t i = 1; valid && i < list.count; i++)
        valid = sorted[i] != sorted[i - 1];
    free(sorted);
    return valid;
}

struct ids ids_with(struct arena *arena, struct ids list, int32_t id)
{
    return ids_union(arena, list, (struct ids){&id, 1});
}

struct ids ids_without(struct arena *arena, struct ids list, int32_t id)
{
    return ids_minus(arena, list, (struct ids){&id, 1});
}

struct ids ids_union(struct arena *arena, struct ids a, struct ids b)
{
    if (ids_cover(a, b))
        return a;
    int32_t *items = ARENA_NEW(arena, int32_t, a.count + b.count);
    size_t count = 0;
    IDS_EACH (id, a)
        items[count++] = *id;
    IDS_EACH (id, b) {
        if (!ids_contain(a, *id))
            items[count++] = *id;
    }
    return (struct ids){items, count};
}

static struct ids filter(struct arena *arena, struct ids a, struct ids b, bool in_b)
{
    if (!a.count)
        return a;
    int32_t *items = ARENA_NEW(arena, int32_t, a.count);
    size_t count = 0;
    IDS_EACH (id, a) {
        if (ids_contain(b, *id) == in_b)
            items[count++] = *id;
    }
    return (struct ids){items, count};
}

struct ids ids_common(struct arena *arena, struct ids a, struct ids b)
{
    return filter(arena, a, b, true);
}

struct ids ids_minus(struct arena *arena, struct ids a, struct ids b)
{
    return b.count ? filter(arena, a, b, false) : a;
}

const char *ids_text(struct arena *arena, struct ids list)
{
    struct buf text = {0};
    IDS_EACH (id, list)
        buf_printf(&text, id == list.items ? "%d" : ",%d", *id);
    const char *result = arena_printf(arena, "[%s]", buf_text(&text)).data;
    buf_free(&text);
    return result;
}
