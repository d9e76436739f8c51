/* Each *_test.c file is one Check program. UNIT_TEST(name) { ... } defines a test and adds it;
 * CK_RUN_CASE=name runs one alone. */
#pragma once
#include <check.h>

#include "wire/base/slice.h"

void unit_test_add(const char *file, const TTest *test);

#define UNIT_TEST(name)                                       \
    static void name##_body(void);                            \
    START_TEST(name)                                          \
    {                                                         \
        name##_body();                                        \
    }                                                         \
    END_TEST                                                  \
    __attribute__((constructor)) static void name##_add(void) \
    {                                                         \
        unit_test_add(__FILE__, name);                        \
    }                                                         \
    static void name##_body(void)

#define ck_assert_slice_eq(slice, text) \
    ck_assert_msg(slice_is(slice, text), "\"%.*s\" is not \"%s\"", SLICE_ARGS(slice), text)
