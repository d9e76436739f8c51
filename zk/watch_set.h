/* The watches that someone has set and that have yet to fire. All zeroes is an empty set. */
#pragma once
#include "wire/base/map.h"
#include "zk/types.h"

struct watch_set {
    struct map by_path;
    size_t wire_bytes; /* What it takes to set them all again after a reconnect. */
};

/* Adds the watch that a watching read with this result has left, if any. */
void watch_set_add(struct watch_set *set, enum zk_read_kind kind, const char *path,
                   enum zk_error error);

/* Removes those that the change fires, and says whether there were any. */
bool watch_set_fire(struct watch_set *set, enum zk_change change, const char *path);

void watch_set_clear(struct watch_set *set);
