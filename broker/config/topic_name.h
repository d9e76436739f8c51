/* Kafka's rules for the names of topics. */
#pragma once
#include "wire/base/problem.h"
#include "wire/base/slice.h"

#define OFFSETS_TOPIC "__consumer_offsets"
#define TRANSACTION_TOPIC "__transaction_state"

enum {
    TOPIC_NAME_MAX_LEN = 249
};

/* A valid name is also safe as a file's or a znode's. problem may be NULL. */
bool topic_name_check(struct slice name, struct problem *problem);

bool topic_name_is_internal(struct slice name);

/* Names that differ only in '.' and '_' collide, as metrics cannot tell them apart. */
bool topic_name_may_collide(struct slice name);
bool topic_names_collide(struct slice a, struct slice b);
