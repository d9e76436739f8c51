#include "wire/base/unit_testing.h"

#include <stdlib.h>

/* Only there to end a hang: speed is the benchmark's business. */
enum {
    TIMEOUT_SECONDS = 120
};

static Suite *suite;

void unit_test_add(const char *file, const TTest *test)
{
    if (!suite)
        suite = suite_create(file);
    TCase *test_case = tcase_create(test->name);
    tcase_set_timeout(test_case, TIMEOUT_SECONDS);
    tcase_add_test(test_case, test);
    suite_add_tcase(suite, test_case);
}

int main(void)
{
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    bool passed = srunner_ntests_run(runner) > 0 && srunner_ntests_failed(runner) == 0;
    srunner_free(runner);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
