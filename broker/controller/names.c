#include "controller/names.h"

#include "wire/base/alloc.h"

bool names_add(struct map *names, struct slice name)
{
    if (map_get(names, name))
        return false;
    char *copy = xcalloc(name.len + 1, 1);
    if (name.len)
        memcpy(copy, name.data, name.len);
    map_add(names, (struct slice){copy, name.len}, copy);
    return true;
}

void names_free(struct map *names)
{
    MAP_EACH (name, names, char)
        free(name);
    map_free(names);
}
