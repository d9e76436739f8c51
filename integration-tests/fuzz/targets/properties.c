/* The syntax of a properties file. What it means is for the slower target, settings. */
#include "config/properties.h"

#include "integration-tests/fuzz/fuzz.h"

static void run(struct slice input)
{
    struct properties properties = {0};
    struct problem problem;
    if (properties_parse(&properties, "input", input, &problem)) {
        VEC_EACH (entry, &properties.entries) {
            fuzz_touch(slice_from(entry->key));
            fuzz_touch(slice_from(entry->value));
        }
    } else {
        INVARIANT(slice_starts_with(slice_from(problem.text), SLICE("input")));
    }
    properties_free(&properties);
}

FUZZ_TARGET("properties", .run = run)
