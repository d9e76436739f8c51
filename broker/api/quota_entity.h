/* The parts of an entity, as the two requests on quotas name them. */
#pragma once
#include "wire/base/slice.h"

enum entity_type {
    ENTITY_USER,
    ENTITY_CLIENT_ID,
    ENTITY_IP, /* Kafka has these. Here they match nothing, and cannot be set. */
    ENTITY_TYPES,
};

static inline const char *entity_type_name(enum entity_type type)
{
    static const char *const names[ENTITY_TYPES] = {"user", "client-id", "ip"};
    return names[type];
}

/* ENTITY_TYPES if there is no such type. */
static inline enum entity_type entity_type_of(struct slice name)
{
    enum entity_type type = 0;
    while (type < ENTITY_TYPES && !slice_is(name, entity_type_name(type)))
        type++;
    return type;
}
