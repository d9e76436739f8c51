#include "auth/meter.h"

#include "wire/base/unit_testing.h"

static const struct meter_rule kilobyte = {.per_second = 1000, .windows = 11, .window_ms = 1000};

UNIT_TEST(a_burst_is_free_and_each_byte_beyond_it_costs_its_time)
{
    struct meter meter = {0};
    ck_assert_double_eq(meter_burst(kilobyte), 10000);
    meter_add(&meter, kilobyte, 1, 10000);
    ck_assert_int_eq(meter_pause_ms(&meter, kilobyte, 1, 0), 0);
    ck_assert_int_eq(meter_pause_ms(&meter, kilobyte, 1, 2500), 2500);
    ck_assert_int_eq(meter_pause_ms(&meter, kilobyte, 501, 2500), 2000);
    ck_assert_int_eq(meter_pause_ms(&meter, kilobyte, 1, 1e300), INT32_MAX);
    meter_free(&meter);
}

UNIT_TEST(a_use_is_forgotten_after_all_the_windows)
{
    struct meter meter = {0};
    meter_add(&meter, kilobyte, 0, 50000);
    ck_assert_int_eq(meter_pause_ms(&meter, kilobyte, 10999, 0), 50000 - 10999);
    ck_assert_int_eq(meter_pause_ms(&meter, kilobyte, 11000, 0), 0);
    meter_free(&meter);
}

UNIT_TEST(a_client_that_pauses_as_told_gets_its_rate)
{
    enum {
        RUN_MS = 3600 * 1000,
        WRITE_BYTES = 100
    };
    struct meter meter = {0};
    int64_t sent = 0;
    for (int64_t now_ms = 0; now_ms < RUN_MS; sent += WRITE_BYTES) {
        meter_add(&meter, kilobyte, now_ms, WRITE_BYTES);
        now_ms += 1 + meter_pause_ms(&meter, kilobyte, now_ms, 0);
        ck_assert_uint_le(meter.samples.count, kilobyte.windows + 1);
    }
    ck_assert_double_eq_tol((double)sent / RUN_MS, 1, 0.1);
    meter_free(&meter);
}
