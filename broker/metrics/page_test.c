#include "metrics/page.h"

#include "wire/base/unit_testing.h"

UNIT_TEST(a_label_of_any_bytes_stays_one_line_of_utf8)
{
    struct page page = {0};
    page_family(&page, "a_total", "Help.");
    page_label(&page, "quoted", SLICE("\"\\\n\0"));
    page_label(&page, "valid", SLICE("\xc3\xa9"));
    page_label(&page, "invalid", SLICE("\xc3("));
    page_sample(&page, 1);
    page_sample(&page, 2);

    struct buf text = page_finish(&page);
    ck_assert_str_eq(buf_text(&text),
                     "# HELP a_total Help.\n# TYPE a_total counter\n"
                     "a_total{quoted=\"\\\"\\\\\\\\x0a\\\\x00\",valid=\"\xc3\xa9\","
                     "invalid=\"\\\\xc3(\"} 1\n"
                     "a_total 2\n");
    buf_free(&text);
}

UNIT_TEST(buckets_are_cumulative_and_include_their_bound)
{
    struct histogram histogram = {0};
    histogram_add(&histogram, 100);
    histogram_add(&histogram, 101);
    histogram_add(&histogram, 60000000);
    struct page page = {0};
    page_histogram_family(&page, "a_seconds", "Help.");
    page_label_number(&page, "n", 7);
    page_histogram(&page, &histogram);

    struct buf text = page_finish(&page);
    ck_assert_ptr_nonnull(strstr(buf_text(&text), "a_seconds_bucket{n=\"7\",le=\"0.0001\"} 1\n"
                                                  "a_seconds_bucket{n=\"7\",le=\"0.00025\"} 2\n"));
    ck_assert_ptr_nonnull(strstr(buf_text(&text), "a_seconds_bucket{n=\"7\",le=\"30\"} 2\n"
                                                  "a_seconds_bucket{n=\"7\",le=\"+Inf\"} 3\n"
                                                  "a_seconds_sum{n=\"7\"} 60.000201\n"
                                                  "a_seconds_count{n=\"7\"} 3\n"));
    buf_free(&text);
}
