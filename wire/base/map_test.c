#include "wire/base/map.h"
#include "wire/base/unit_testing.h"

enum {
    KEYS = 1000
};

UNIT_TEST(finds_what_was_added_and_forgets_what_was_removed)
{
    static int keys[KEYS];
    struct map map = {0};
    for (int i = 0; i < KEYS; i++) {
        keys[i] = i;
        map_add(&map, SLICE_OF(keys[i]), &keys[i]);
        if (i % 2)
            ck_assert_ptr_eq(map_remove(&map, SLICE_OF(keys[i - 1])), &keys[i - 1]);
    }
    ck_assert_int_eq(map.count, KEYS / 2);
    for (int i = 0; i < KEYS; i++)
        ck_assert_ptr_eq(map_get(&map, SLICE_OF(i)), i % 2 ? &keys[i] : NULL);
    map_free(&map);
}

UNIT_TEST(iterates_in_insertion_order_while_entries_are_removed)
{
    static int keys[KEYS];
    struct map map = {0};
    for (int i = 0; i < KEYS; i++) {
        keys[i] = i;
        map_add(&map, SLICE_OF(keys[i]), &keys[i]);
    }
    int expected = 0;
    MAP_EACH (key, &map, int) {
        ck_assert_int_eq(*key, expected++);
        map_remove(&map, SLICE_OF(*key));
    }
    ck_assert_int_eq(expected, KEYS);
    ck_assert_int_eq(map.count, 0);
    map_free(&map);
}

UNIT_TEST(does_not_grow_when_keys_come_and_go)
{
    struct map map = {0};
    for (int key = 0; key < KEYS; key++) {
        map_add(&map, SLICE_OF(key), &key);
        map_remove(&map, SLICE_OF(key));
    }
    ck_assert_int_le(map.capacity, 4);
    map_free(&map);
}
