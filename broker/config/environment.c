#include "config/environment.h"

#include <ctype.h>
#include <fnmatch.h>

#include "config/table.h"

static const char *const other_purposes[] = {
    /* Those of Kafka's scripts and images. */
    "KAFKA_*HOME",
    "KAFKA_VERSION",
    "KAFKA_DEBUG",
    "KAFKA_*OPTS",
    "KAFKA_JMX_*",
    "KAFKA_*LOG4J_*",
    /* Those that Kubernetes and Docker inject for a service whose name starts with kafka. */
    "KAFKA_*SERVICE_HOST",
    "KAFKA_*SERVICE_PORT*",
    "KAFKA_*PORT_[0-9]*",
    "KAFKA_ENV_*",
    "KAFKA_NAME",
};

static bool has_other_purpose(const struct variable_setting *setting)
{
    for (size_t i = 0; i < COUNT_OF(other_purposes); i++) {
        if (fnmatch(other_purposes[i], setting->variable.data, 0) == 0)
            return true;
    }
    return slice_starts_with(setting->value, SLICE("tcp://")) ||
           slice_starts_with(setting->value, SLICE("udp://"));
}

/* One underscore stands for a dot, two for an underscore and three for a dash. */
static struct slice key_of(struct slice name, struct arena *arena)
{
    char *key = ARENA_NEW(arena, char, name.len + 1);
    size_t len = 0;
    for (size_t at = 0; at < name.len; len++) {
        size_t run = 0;
        while (run < 3 && at + run < name.len && name.data[at + run] == '_')
            run++;
        key[len] = (char)(run ? "._-"[run - 1] : tolower((unsigned char)name.data[at]));
        at += max_size(run, 1);
    }
    return (struct slice){key, len};
}

bool environment_setting(const char *entry, struct arena *arena, struct variable_setting *setting)
{
    struct slice value = slice_from(entry);
    struct slice variable;
    if (!slice_starts_with(value, SLICE("KAFKA_")) || !slice_split(&value, '=', &variable) ||
        !value.data)
        return false;
    bool preferred = slice_starts_with(variable, SLICE("KAFKA_CFG_"));
    *setting = (struct variable_setting){
        .variable = arena_copy(arena, variable),
        .key = key_of(slice_skip(variable, strlen(preferred ? "KAFKA_CFG_" : "KAFKA_")), arena),
        .value = slice_trim(value),
        .preferred = preferred,
    };
    return setting_find(SCOPE_BROKER, setting->key) || !has_other_purpose(setting);
}

/* As in Java, the last one counts. */
struct slice environment_jaas_file(const char *jvm_options)
{
    static const char option[] = "-Djava.security.auth.login.config=";
    struct slice path = SLICE_NULL;
    for (const char *at = jvm_options; (at = strstr(at, option));) {
        at += strlen(option);
        at += *at == '='; /* Java's way to say that no other file counts. */
        at += strncmp(at, "file:", strlen("file:")) == 0 ? strlen("file:") : 0;
        path = (struct slice){at, strcspn(at, " \t\n")};
    }
    return path;
}
