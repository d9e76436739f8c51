/* A properties file, as a broker's settings and as the dynamic ones of a broker and of a topic. */
#include "config/describe.h"
#include "config/dynamic.h"
#include "config/table.h"
#include "config/topic_settings.h"
#include "integration-tests/fuzz/fuzz.h"

static struct broker_config *load(struct slice text)
{
    const char *const environment[] = {"KAFKA_ZOOKEEPER_CONNECT=zk", NULL};
    bool names_zookeeper = memmem(text.data, text.len, "zookeeper.", strlen("zookeeper."));
    struct problem problem;
    return config_load(&(struct config_input){.file_name = "input",
                                              .text = text,
                                              .environment = names_zookeeper ? NULL : environment},
                       &problem);
}

static void apply_as_dynamic(struct broker_config *config, const struct properties *properties)
{
    struct overrides all = {0};
    struct overrides of_topic = {0};
    struct arena arena = {0};
    struct problem problem;
    VEC_EACH (entry, &properties->entries) {
        overrides_set(&all, slice_from(entry->key), slice_from(entry->value));
        topic_settings_add(&of_topic, slice_from(entry->key), slice_from(entry->value), &problem);
    }
    config_dynamic_apply(config, LAYER_BROKER, &all, &problem);
    topic_settings_check(config, &of_topic, &problem);
    topic_settings_resolve(config, &all, &arena, &(struct topic_config){0}, &problem);
    config_describe_over(config_describe_topic_defaults(config, &arena), &of_topic, &arena);
    config_describe_broker(config, &arena);
    arena_free(&arena);
    overrides_free(&of_topic);
    overrides_free(&all);
}

static void run(struct slice input)
{
    struct properties properties = {0};
    struct problem problem;
    if (properties_parse(&properties, "input", input, &problem)) {
        struct broker_config *config = load(input);
        if (!config)
            config = load(SLICE(""));
        apply_as_dynamic(config, &properties);
        config_free(config);
    }
    properties_free(&properties);
}

static const struct setting *pick_setting(void)
{
    struct setting_cursor cursor = {0};
    const struct setting *picked = setting_next(&cursor);
    size_t count = 1;
    for (const struct setting *setting; (setting = setting_next(&cursor));)
        if (fuzz_one_in(++count))
            picked = setting;
    return picked;
}

static void mutate(struct buf *input)
{
    if (fuzz_one_in(8)) {
        const struct setting *setting = pick_setting();
        const char *name = !setting->name || (setting->topic_name && fuzz_one_in(2))
                               ? setting->topic_name
                               : setting->name;
        buf_printf(input, "\n%s=%s", name, setting->default_text ? setting->default_text : "1");
    }
    fuzz_mutate_bytes(input);
}

FUZZ_TARGET("settings", run, .mutate = mutate)
