/* Makes and changes messages field by field, from their schemas. Values lean to those that mean
 * something to a broker with a topic, a group and a transactional id that are all named alike. */
#pragma once
#include "wire/codec.h"

#define SCRAMBLE_NAME "t"
#define SCRAMBLE_TOPIC_ID "AAAAAAAAAAAAAAAAAAAAdA"

/* Returns bytes, decoded and with one field changed, or a new message if they do not decode. */
void *scramble(const struct wire_type *type, int16_t version, struct slice bytes,
               struct arena *arena);

/* Changes a request's frame, which has no size in front, or replaces it with a new one. */
void scramble_request(struct buf *frame);

/* Of those that have a schema. */
const struct wire_api *scramble_pick_api(void);
