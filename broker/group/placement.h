/* Where in an internal topic a group or a transactional id lives. State thread only. */
#pragma once
#include "wire/base/slice.h"

struct metadata;

struct placement {
    int32_t index;  /* Of its partition; -1 while the topic is unknown. */
    int32_t leader; /* Its coordinator; negative while there is none. */
};

/* The setting is no stand-in for the topic's partition count: a wrong guess would store records
 * astray. */
struct placement placement_of(const struct metadata *metadata, const char *topic_name,
                              struct slice key);
