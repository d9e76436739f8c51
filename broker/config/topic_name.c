#include "config/topic_name.h"

static bool is_legal(char c)
{
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '.' ||
           c == '_' || c == '-';
}

static const char *fault_of(struct slice name)
{
    if (name.len == 0)
        return "it is empty";
    if (slice_is(name, ".") || slice_is(name, ".."))
        return "it may not be '.' or '..'";
    if (name.len > TOPIC_NAME_MAX_LEN)
        return "it is longer than 249 characters";
    for (size_t i = 0; i < name.len; i++) {
        if (!is_legal(name.data[i]))
            return "it may hold only ASCII letters, digits, '.', '_' and '-'";
    }
    return NULL;
}

bool topic_name_check(struct slice name, struct problem *problem)
{
    const char *fault = fault_of(name);
    if (fault && problem) {
        name.len = min_size(name.len, TOPIC_NAME_MAX_LEN);
        problem_set(problem, "Topic name '%.*s' is invalid: %s.", SLICE_ARGS(name), fault);
    }
    return !fault;
}

bool topic_name_is_internal(struct slice name)
{
    return slice_is(name, OFFSETS_TOPIC) || slice_is(name, TRANSACTION_TOPIC);
}

bool topic_name_may_collide(struct slice name)
{
    return name.len && (memchr(name.data, '.', name.len) || memchr(name.data, '_', name.len));
}

static char unified(char c)
{
    return (char)(c == '.' ? '_' : c);
}

bool topic_names_collide(struct slice a, struct slice b)
{
    if (a.len != b.len)
        return false;
    for (size_t i = 0; i < a.len; i++) {
        if (unified(a.data[i]) != unified(b.data[i]))
            return false;
    }
    return true;
}
