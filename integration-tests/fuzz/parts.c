#include "integration-tests/fuzz/parts.h"

#include "integration-tests/fuzz/fuzz.h"
#include "wire/base/vec.h"

enum {
    MOST_PARTS = 40
};

void parts_mutate(struct buf *parts, void (*change)(struct buf *part))
{
    VEC(struct slice) old = {0};
    for (struct slice rest = buf_slice(parts), part; parts_next(&rest, &part);)
        VEC_PUSH(&old, part);

    enum {
        DROP,
        ADD,
        ADD_COPY,
        CHANGE
    } step = CHANGE;
    if (old.count == 0 || fuzz_one_in(5))
        step = ADD;
    else if (fuzz_one_in(6))
        step = ADD_COPY;
    if (old.count >= MOST_PARTS || (old.count > 1 && fuzz_one_in(10)))
        step = DROP;
    bool replaces = step == DROP || step == CHANGE;
    size_t at = fuzz_below(old.count + !replaces);

    struct buf changed = {0};
    if (step != ADD) {
        struct slice source = old.items[replaces ? at : fuzz_below(old.count)];
        buf_append(&changed, source.data, source.len);
    }
    if (step != ADD_COPY || fuzz_one_in(2))
        change(&changed);

    struct buf result = {0};
    for (size_t i = 0; i <= old.count; i++) {
        if (i == at && step != DROP)
            parts_add(&result, buf_slice(&changed));
        if (i < old.count && !(i == at && replaces))
            parts_add(&result, old.items[i]);
    }
    buf_free(&changed);
    VEC_FREE(&old);
    buf_free(parts);
    *parts = result;
}
