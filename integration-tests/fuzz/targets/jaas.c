/* A login configuration, as a file and as the value of sasl.jaas.config. */
#include "config/jaas.h"

#include "integration-tests/fuzz/fuzz.h"

static void parse(struct slice input, enum jaas_form form)
{
    struct arena arena = {0};
    struct problem problem;
    const struct jaas_module *module;
    if (jaas_parse(input, form, &arena, &module, &problem)) {
        for (; module; module = module->next) {
            INVARIANT(module->section && module->class_name);
            for (const struct jaas_option *option = module->options; option; option = option->next)
                INVARIANT(jaas_option(module, option->name));
        }
    } else {
        INVARIANT(slice_starts_with(slice_from(problem.text), SLICE("line ")));
    }
    arena_free(&arena);
}

static void run(struct slice input)
{
    parse(input, JAAS_FILE);
    parse(input, JAAS_SETTING);
}

FUZZ_TARGET("jaas", .run = run)
