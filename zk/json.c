#include "zk/json.h"

#include <inttypes.h>

#include "wire/base/alloc.h"

json_t *zk_json_parse(struct slice data, struct problem *problem)
{
    if (!data.len) {
        problem_set(problem, "it holds no data");
        return NULL;
    }
    json_error_t error;
    json_t *json = json_loadb(data.data, data.len, JSON_DECODE_ANY, &error);
    if (json_is_object(json))
        return json;
    if (json)
        problem_set(problem, "its JSON is not an object");
    else
        problem_set(problem, "it is not valid JSON: %s, at byte %d", error.text, error.position);
    json_decref(json);
    return NULL;
}

struct slice zk_json_dump(struct arena *arena, json_t *json)
{
    char *text = json_dumps(json, JSON_COMPACT);
    INVARIANT(text);
    struct slice copy = arena_copy(arena, slice_from(text));
    free(text);
    json_decref(json);
    return copy;
}

bool zk_json_is_utf8(struct slice text)
{
    json_t *json = json_stringn(text.len ? text.data : "", text.len);
    bool valid = json != NULL;
    json_decref(json);
    return valid;
}

json_t *zk_json_text(struct slice text)
{
    json_t *json = json_stringn(text.len ? text.data : "", text.len);
    if (json)
        return json;
    char *ascii = xmemdup(text.data, text.len);
    for (size_t i = 0; i < text.len; i++) {
        if ((unsigned char)ascii[i] > 0x7f)
            ascii[i] = '?';
    }
    json = json_stringn(ascii, text.len);
    free(ascii);
    INVARIANT(json);
    return json;
}

json_t *zk_json_ids(struct ids ids)
{
    json_t *array = json_array();
    IDS_EACH (id, ids)
        INVARIANT(json_array_append_new(array, json_integer(*id)) == 0);
    return array;
}

json_t *zk_json_decimal(int64_t value)
{
    return json_sprintf("%" PRId64, value);
}

static bool refuse(const json_t *object, const char *key, const char *expected,
                   struct problem *problem)
{
    if (!json_object_get(object, key))
        return problem_set(problem, "\"%s\" is missing", key);
    return problem_set(problem, "\"%s\" is not %s", key, expected);
}

static bool to_int32(const json_t *json, int32_t *value)
{
    json_int_t number = json_integer_value(json);
    if (!json_is_integer(json) || number < INT32_MIN || number > INT32_MAX)
        return false;
    *value = (int32_t)number;
    return true;
}

bool zk_json_get_string(const json_t *object, const char *key, const char **value,
                        struct problem *problem)
{
    *value = json_string_value(json_object_get(object, key));
    if (*value)
        return true;
    refuse(object, key, "a string", problem);
    return false;
}

bool zk_json_get_int32(const json_t *object, const char *key, int32_t *value,
                       struct problem *problem)
{
    return to_int32(json_object_get(object, key), value) ||
           refuse(object, key, "a 32-bit integer", problem);
}

bool zk_json_get_int64(const json_t *object, const char *key, int64_t *value,
                       struct problem *problem)
{
    const json_t *json = json_object_get(object, key);
    if (!json_is_integer(json))
        return refuse(object, key, "an integer", problem);
    *value = json_integer_value(json);
    return true;
}

bool zk_json_get_decimal(const json_t *object, const char *key, int64_t *value,
                         struct problem *problem)
{
    const char *text = json_string_value(json_object_get(object, key));
    return (text && slice_to_i64(slice_from(text), value)) ||
           refuse(object, key, "an integer in quotes", problem);
}

bool zk_json_get_int32_array(const json_t *object, const char *key, struct arena *arena,
                             int32_t **values, size_t *count, struct problem *problem)
{
    const json_t *array = json_object_get(object, key);
    *count = json_array_size(array);
    *values = ARENA_NEW(arena, int32_t, *count);
    bool valid = json_is_array(array);
    for (size_t i = 0; valid && i < *count; i++)
        valid = to_int32(json_array_get(array, i), &(*values)[i]);
    return valid || refuse(object, key, "a list of 32-bit integers", problem);
}

bool zk_json_get_ids(const json_t *object, const char *key, struct arena *arena, struct ids *ids,
                     struct problem *problem)
{
    int32_t *items;
    if (!zk_json_get_int32_array(object, key, arena, &items, &ids->count, problem))
        return false;
    ids->items = items;
    return ids_valid(*ids) ||
           problem_set(problem, "\"%s\" has a negative or repeated broker id", key);
}
