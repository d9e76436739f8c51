/* Kafka hashes and measures text in Java's UTF-16 units, so we must too. */
#pragma once
#include "wire/base/slice.h"

/* String.length() of UTF-8 text. */
size_t java_length(struct slice text);

/* The partition of an internal topic that holds a group or a transactional id. */
int32_t java_partition_for(struct slice key, int32_t partition_count);
