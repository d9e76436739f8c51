#include "wire/base/nearest.h"

#include "wire/base/unit_testing.h"

static const char *meant_by(const char *written)
{
    struct nearest nearest = nearest_to(slice_from(written));
    nearest_offer(&nearest, "retention.bytes");
    nearest_offer(&nearest, "retention.ms");
    nearest_offer(&nearest, "segment.ms");
    return nearest.best ? nearest.best : "nothing";
}

UNIT_TEST(the_closest_name_is_found_if_it_is_close_enough)
{
    ck_assert_str_eq(meant_by("retnetion.ms"), "retention.ms");
    ck_assert_str_eq(meant_by("RETENTION_BYTES"), "retention.bytes");
    ck_assert_str_eq(meant_by("cleanup.policy"), "nothing");
    ck_assert_str_eq(meant_by(""), "nothing");
}

UNIT_TEST(an_overlong_name_is_compared_with_nothing)
{
    char name[NEAREST_LONGEST_NAME + 2] = {0};
    memset(name, 'a', NEAREST_LONGEST_NAME + 1);
    struct nearest nearest = nearest_to(slice_from(name));
    nearest_offer(&nearest, name);
    ck_assert_ptr_null(nearest.best);
}

static size_t distance_by_table(const char *a, const char *b)
{
    size_t table[NEAREST_LONGEST_NAME + 1][NEAREST_LONGEST_NAME + 1] = {{0}};
    size_t rows = strlen(a), columns = strlen(b);
    for (size_t i = 0; i <= rows; i++)
        for (size_t j = 0; j <= columns; j++)
            table[i][j] = !i || !j ? i + j
                                   : min_size(table[i - 1][j - 1] + (a[i - 1] != b[j - 1]),
                                              min_size(table[i - 1][j], table[i][j - 1]) + 1);
    return table[rows][columns];
}

static void spell_at_random(char *word, size_t len, unsigned *seed)
{
    for (size_t i = 0; i < len; i++) {
        *seed = *seed * 1103515245 + 12345;
        word[i] = "ab\xff"[(*seed >> 16) % 3];
    }
    word[len] = '\0';
}

UNIT_TEST(the_distance_is_that_of_the_plain_table_at_every_length)
{
    unsigned seed = 1;
    char written[NEAREST_LONGEST_NAME + 1], candidate[NEAREST_LONGEST_NAME + 1];
    for (size_t rows = 1; rows <= NEAREST_LONGEST_NAME; rows++) {
        for (size_t columns = 0; columns <= NEAREST_LONGEST_NAME; columns++) {
            spell_at_random(written, rows, &seed);
            spell_at_random(candidate, columns, &seed);
            struct nearest nearest = nearest_to(slice_from(written));
            nearest.distance = SIZE_MAX;
            nearest_offer(&nearest, candidate);
            ck_assert_uint_eq(nearest.distance, distance_by_table(written, candidate));
        }
    }
}
