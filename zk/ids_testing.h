/* Lists of ids, for tests. */
#pragma once
#include "wire/base/unit_testing.h"
#include "zk/ids.h"

#define IDS(...) ((struct ids){(int32_t[]){__VA_ARGS__}, COUNT_OF(((int32_t[]){__VA_ARGS__}))})

/* Compares with a text like "[1,2]". */
#define ck_assert_ids(list, text)                         \
    do {                                                  \
        struct arena scratch = {0};                       \
        ck_assert_str_eq(ids_text(&scratch, list), text); \
        arena_free(&scratch);                             \
    } while (0)
