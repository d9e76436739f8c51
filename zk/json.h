/* What the readers and writers of znodes share, on top of Jansson. A reader that fails says why in
 * its problem; its caller adds the znode's path. Each accepts a NULL object, which has no keys. */
#pragma once
#include <jansson.h>

#include "wire/base/arena.h"
#include "wire/base/problem.h"
#include "zk/ids.h"

/* Returns an object for json_decref(), or NULL. */
json_t *zk_json_parse(struct slice data, struct problem *problem);

/* Compact, with keys in the order added. Releases json, which must not be NULL. */
struct slice zk_json_dump(struct arena *arena, json_t *json);

bool zk_json_is_utf8(struct slice text);
/* Unlike json_stringn(), never NULL: in text that is not UTF-8, bytes beyond ASCII become '?'. */
json_t *zk_json_text(struct slice text);
json_t *zk_json_ids(struct ids ids);
/* A number in a string, which is how Kafka writes timestamps and producer ids. */
json_t *zk_json_decimal(int64_t value);

/* Each requires the key. The string lasts as long as the object. */
bool zk_json_get_string(const json_t *object, const char *key, const char **value,
                        struct problem *problem);
bool zk_json_get_int32(const json_t *object, const char *key, int32_t *value,
                       struct problem *problem);
bool zk_json_get_int64(const json_t *object, const char *key, int64_t *value,
                       struct problem *problem);
bool zk_json_get_decimal(const json_t *object, const char *key, int64_t *value,
                         struct problem *problem);
bool zk_json_get_int32_array(const json_t *object, const char *key, struct arena *arena,
                             int32_t **values, size_t *count, struct problem *problem);
/* Also requires that they are distinct, and that none is negative. */
bool zk_json_get_ids(const json_t *object, const char *key, struct arena *arena, struct ids *ids,
                     struct problem *problem);
