#include "replica/throttle.h"

#include "wire/base/unit_testing.h"

enum {
    RATE = 1000,
    START_MS = 1000000,
};

UNIT_TEST(traffic_averages_the_rate)
{
    struct throttle throttle = {0};
    int64_t now_ms = START_MS;
    int64_t moved = 0;
    while (now_ms < START_MS + 100 * 1000) {
        int64_t delay_ms = throttle_delay_ms(&throttle, RATE, now_ms);
        if (!delay_ms) {
            throttle_count(&throttle, 2500, RATE, now_ms);
            moved += 2500;
        }
        now_ms += delay_ms;
    }
    ck_assert_int_ge(moved, 100 * RATE);
    ck_assert_int_le(moved, 101 * RATE + 2500);
}

UNIT_TEST(idle_time_saves_up_one_second_at_most)
{
    struct throttle throttle = {0};
    throttle_count(&throttle, RATE, RATE, START_MS);
    ck_assert_int_eq(throttle_delay_ms(&throttle, RATE, START_MS), 0);
    throttle_count(&throttle, RATE / 2, RATE, START_MS);
    ck_assert_int_eq(throttle_delay_ms(&throttle, RATE, START_MS), 500);
}

UNIT_TEST(lifting_the_limit_ends_the_wait)
{
    struct throttle throttle = {0};
    throttle_count(&throttle, 1 << 30, RATE, START_MS);
    ck_assert_int_eq(throttle_delay_ms(&throttle, RATE, START_MS), 1000);
    ck_assert_int_eq(throttle_delay_ms(&throttle, INT64_MAX, START_MS + 1), 0);
}
