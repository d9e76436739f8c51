#include "config/jaas.h"

#include "wire/base/unit_testing.h"

static struct arena arena;

static const struct jaas_module *parsed(enum jaas_form form, const char *text)
{
    const struct jaas_module *modules;
    struct problem problem;
    ck_assert_msg(jaas_parse(slice_from(text), form, &arena, &modules, &problem), "%s",
                  problem.text);
    return modules;
}

UNIT_TEST(a_file_has_sections_of_modules_among_comments)
{
    const struct jaas_module *module =
        parsed(JAAS_FILE, "\xef\xbb\xbf// Brokers\r\n"
                          "inner.KafkaServer {\r\n"
                          "  a.Plain REQUIRED /* all\r\n of them */ user_al-1=\"x\" debug=true;\r\n"
                          "  a.Scram optional;\r\n"
                          "};\r\n"
                          "Empty{};Client{b.Digest required username='zk' username=\"last\";};");
    ck_assert_str_eq(module->section, "inner.KafkaServer");
    ck_assert_str_eq(module->class_name, "a.Plain");
    ck_assert_str_eq(jaas_option(module, "user_al-1"), "x");
    ck_assert_str_eq(jaas_option(module, "debug"), "true");
    module = module->next;
    ck_assert_str_eq(module->class_name, "a.Scram");
    ck_assert_ptr_null(jaas_option(module, "debug"));
    module = module->next;
    ck_assert_str_eq(module->section, "Client");
    ck_assert_str_eq(jaas_option(module, "username"), "last");
    ck_assert_ptr_null(module->next);
    ck_assert_ptr_null(parsed(JAAS_FILE, " /* nothing"));
}

UNIT_TEST(a_quoted_value_keeps_marks_and_undoes_javas_escapes)
{
    const struct jaas_module *module =
        parsed(JAAS_SETTING, "M required a=\"x;}//'${y}\" b=\"\\\"\\\\\\t\\q\\101\\351\\477\" "
                             "\"user_c d\"=\"\" e=\"\\\xc3\xa9\";");
    ck_assert_str_eq(jaas_option(module, "a"), "x;}//'${y}");
    ck_assert_str_eq(jaas_option(module, "b"), "\"\\\tqA\xc3\xa9'7");
    ck_assert_str_eq(jaas_option(module, "user_c d"), "");
    ck_assert_str_eq(jaas_option(module, "e"), "\xc3\xa9");
}

UNIT_TEST(a_mistake_is_placed_and_named_without_quoting_the_text)
{
    static const struct {
        enum jaas_form form;
        const char *text;
        const char *said;
    } mistakes[] = {
        {JAAS_SETTING, "M required p=\"hush\"", "line 1: the ';' that ends"},
        {JAAS_SETTING, "M required p=hush!hush;", "or a value's quotes"},
        {JAAS_SETTING, "M required p=hush hush;", "the '=' of an option"},
        {JAAS_SETTING, "M required p=;", "an option's value"},
        {JAAS_SETTING, "M hush;", "the word 'required'"},
        {JAAS_SETTING, "M required p=\"hush\\0\";", "NUL"},
        {JAAS_SETTING, "M required p=\"hush\\", "quote is not closed"},
        {JAAS_SETTING, "S { M required; };", "the word 'required'"},
        {JAAS_FILE, "S {\nM required\rp=\"hush\n\"; };", "line 3: a quote is not closed"},
        {JAAS_FILE, "S {\nM required;\n}", "line 3: the ';' after a section's"},
        {JAAS_FILE, "S { M required;", "the '}'"},
        {JAAS_FILE, "M required p=\"hush\";", "the '{'"},
        {JAAS_FILE, "S { M required p=\"${hush}\"; };", "system property"},
        {JAAS_FILE, "# hush\n", "the name of a section"},
    };
    for (size_t i = 0; i < COUNT_OF(mistakes); i++) {
        const struct jaas_module *modules;
        struct problem problem;
        ck_assert(!jaas_parse(slice_from(mistakes[i].text), mistakes[i].form, &arena, &modules,
                              &problem));
        ck_assert_msg(strstr(problem.text, mistakes[i].said), "%zu: %s", i, problem.text);
        ck_assert_ptr_null(strstr(problem.text, "hush"));
    }
}
