#include "config/throttled_replicas.h"

#include <stdlib.h>

#include "config/setting.h"

static bool parse_id(struct slice text, int32_t *id)
{
    return text.len > 0 && text.data[0] >= '0' && text.data[0] <= '9' && slice_to_i32(text, id);
}

static bool parse_pair(struct slice text, struct throttled_replica *replica)
{
    struct slice partition;
    return slice_split(&text, ':', &partition) && parse_id(partition, &replica->partition) &&
           parse_id(text, &replica->broker_id);
}

static int compare_replicas(const void *left, const void *right)
{
    const struct throttled_replica *a = left;
    const struct throttled_replica *b = right;
    if (a->partition != b->partition)
        return a->partition < b->partition ? -1 : 1;
    return (a->broker_id > b->broker_id) - (a->broker_id < b->broker_id);
}

bool throttled_replicas_valid(struct slice text)
{
    if (slice_is(slice_trim(text), "*"))
        return true;
    struct throttled_replica replica;
    for (struct slice rest = list_text_items(text), item; list_text_next(&rest, &item);) {
        if (item.len > 0 && !parse_pair(item, &replica))
            return false;
    }
    return true;
}

struct throttled_replicas throttled_replicas_parse(struct slice text, struct arena *arena)
{
    text = slice_trim(text);
    if (text.len == 0 || slice_is(text, "*"))
        return (struct throttled_replicas){.all = text.len > 0};

    size_t most = text.len / strlen("0:0,") + 1;
    struct throttled_replica *replicas = ARENA_NEW(arena, struct throttled_replica, most);
    size_t count = 0;
    for (struct slice rest = text, item; list_text_next(&rest, &item);) {
        if (item.len > 0)
            INVARIANT(parse_pair(item, &replicas[count++]));
    }
    qsort(replicas, count, sizeof *replicas, compare_replicas);
    return (struct throttled_replicas){.count = count, .sorted = replicas};
}

bool throttled_replicas_contain(const struct throttled_replicas *replicas, int32_t partition,
                                int32_t broker_id)
{
    if (replicas->count == 0)
        return replicas->all;
    struct throttled_replica wanted = {partition, broker_id};
    return bsearch(&wanted, replicas->sorted, replicas->count, sizeof wanted, compare_replicas);
}
