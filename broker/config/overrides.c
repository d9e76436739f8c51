#include "config/overrides.h"

static struct override *find(const struct overrides *overrides, struct slice name)
{
    VEC_EACH (entry, &overrides->entries) {
        if (slice_is(name, entry->name))
            return entry;
    }
    return NULL;
}

const char *overrides_get(const struct overrides *overrides, const char *name)
{
    const struct override *entry = find(overrides, slice_from(name));
    return entry ? entry->value : NULL;
}

void overrides_set(struct overrides *overrides, struct slice name, struct slice value)
{
    INVARIANT(name.data && value.data);
    char *copy = slice_dup(value);
    struct override *entry = find(overrides, name);
    if (entry) {
        free(entry->value);
        entry->value = copy;
    } else {
        VEC_PUSH(&overrides->entries, (struct override){slice_dup(name), copy});
    }
}

void overrides_remove(struct overrides *overrides, struct slice name)
{
    struct override *entry = find(overrides, name);
    if (!entry)
        return;
    free(entry->name);
    free(entry->value);
    VEC_REMOVE(&overrides->entries, (size_t)(entry - overrides->entries.items), 1);
}

bool overrides_equal(const struct overrides *a, const struct overrides *b)
{
    if (a->entries.count != b->entries.count)
        return false;
    VEC_EACH (entry, &a->entries) {
        const char *other = overrides_get(b, entry->name);
        if (!other || strcmp(other, entry->value) != 0)
            return false;
    }
    return true;
}

void overrides_free(struct overrides *overrides)
{
    VEC_EACH (entry, &overrides->entries) {
        free(entry->name);
        free(entry->value);
    }
    VEC_FREE(&overrides->entries);
}
