#include "config/config_testing.h"

#include "wire/base/unit_testing.h"

struct broker_config *config_try(const char *text, struct problem *problem)
{
    const char *const environment[] = {"KAFKA_ZOOKEEPER_CONNECT=zk", NULL};
    struct config_input input = {
        .file_name = "test",
        .text = slice_from(text),
        .environment = strstr(text, "zookeeper.") ? NULL : environment,
    };
    return config_load(&input, problem);
}

struct broker_config *config_from(const char *text)
{
    struct problem problem = {""};
    struct broker_config *config = config_try(text, &problem);
    ck_assert_msg(config, "%s", problem.text);
    return config;
}
