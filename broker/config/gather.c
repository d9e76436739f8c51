/* Collects the static settings from file, environment and command line, and checks each. */
#include "config/environment.h"
#include "config/state.h"
#include "config/table.h"

/* What was written, known or not. Only the last value of a key counts, so only that is checked. */
struct written {
    struct overrides values;
    struct config_state *state;
    struct findings *findings;
};

static void remark(struct config_state *state, enum note_level level, struct slice text)
{
    VEC_PUSH(&state->remarks, (struct remark){level, text.data});
}

static void write_down(struct written *written, struct slice origin, struct slice key,
                       struct slice value)
{
    overrides_set(&written->values, key, value);
    overrides_set(&written->state->origins, key, origin);
}

/* Whether the value has bytes beyond ASCII that stand in the file as they are, in UTF-8. */
static bool is_raw_utf8(const char *value, struct slice file)
{
    while (*value && (uint8_t)*value < 0x80)
        value++;
    return *value && memmem(file.data, file.len, value, 2);
}

static bool read_file(struct written *written, const char *name, struct slice text,
                      struct problem *problem)
{
    struct config_state *state = written->state;
    struct properties file = {0};
    bool parsed = properties_parse(&file, name, text, problem);
    const struct setting *last = NULL;
    VEC_EACH (entry, &file.entries) {
        struct slice origin = arena_printf(&state->arena, "%s:%d", name, entry->line);
        /* The remark on an unknown name would quote a line of a key. */
        if (last && last->type == SETTING_PASSWORD && !strchr(entry->key, '.') &&
            !setting_find(SCOPE_BROKER, slice_from(entry->key))) {
            remark(state, NOTE_WARN,
                   arena_printf(&state->arena,
                                "%s: this line is ignored. If it belongs to %s, end the one before "
                                "it with a backslash.",
                                origin.data, last->name));
            continue;
        }
        last = setting_find(SCOPE_BROKER, slice_from(entry->key));
        const char *earlier = overrides_get(&written->values, entry->key);
        if (earlier && strcmp(earlier, entry->value) != 0)
            remark(state, NOTE_WARN,
                   arena_printf(&state->arena, "%s: %s replaces its value from %s.", origin.data,
                                entry->key, overrides_get(&state->origins, entry->key)));
        if (is_raw_utf8(entry->value, text))
            findings_warn(written->findings,
                          "%s: %s is read as UTF-8, but Kafka would read it as Latin-1. "
                          "Written as \\uXXXX, a character is the same to both.",
                          origin.data, entry->key);
        write_down(written, origin, slice_from(entry->key), slice_from(entry->value));
    }
    properties_free(&file);
    return parsed;
}

static void read_environment(struct written *written, const char *const *environment,
                             bool preferred)
{
    struct arena *arena = &written->state->arena;
    for (; environment && *environment; environment++) {
        struct variable_setting setting;
        if (!environment_setting(*environment, arena, &setting) || setting.preferred != preferred)
            continue;
        const char *earlier = overrides_get(&written->values, setting.key.data);
        if (earlier && !slice_is(setting.value, earlier))
            findings_warn(written->findings,
                          "Variable %s replaces the value from %s. Outside a container, Kafka does "
                          "not read it.",
                          setting.variable.data,
                          overrides_get(&written->state->origins, setting.key.data));
        write_down(written, arena_printf(arena, "variable %s", setting.variable.data), setting.key,
                   setting.value);
    }
}

/* What Kafka's script would hand to the JVM. The file wins over it. */
static void read_jvm_options(struct written *written, const char *const *environment)
{
    for (; environment && *environment; environment++) {
        if (!slice_starts_with(slice_from(*environment), SLICE("KAFKA_OPTS=")))
            continue;
        if (strcasestr(*environment, "-Dzookeeper.client.secure=true"))
            write_down(written, SLICE("-Dzookeeper.client.secure in KAFKA_OPTS"),
                       SLICE("zookeeper.ssl.client.enable"), SLICE("true"));
        struct slice jaas_file = environment_jaas_file(*environment);
        if (jaas_file.len)
            write_down(written, SLICE("KAFKA_OPTS"), SLICE("odradek.jaas.file"), jaas_file);
        if (strstr(*environment, "-javaagent:"))
            remark(written->state, NOTE_WARN,
                   SLICE("KAFKA_OPTS: a Java agent cannot be loaded. For Prometheus, set "
                         "odradek.metrics.listener."));
    }
}

static bool read_override(struct written *written, const char *text, struct problem *problem)
{
    struct slice value = slice_from(text);
    struct slice key;
    if (!slice_split(&value, '=', &key) || !value.data || slice_trim(key).len == 0)
        return problem_set(problem, "--override %s: write it as key=value.", text);
    write_down(written, SLICE("--override"), slice_trim(key), slice_trim(value));
    return true;
}

/* Kafka takes both for part of the value, and so must we: a directory may bear that name by now. */
static void remark_on_stray_marks(struct config_state *state, const char *origin,
                                  const struct override *entry, const struct setting *setting)
{
    if (strpbrk(entry->value, "\"'") == entry->value || strstr(entry->value, " #"))
        remark(state, NOTE_WARN,
               arena_printf(&state->arena,
                            "%s: quotes and comments count as part of a value, so %s is <%s>.",
                            origin, entry->name,
                            setting->type == SETTING_PASSWORD ? "hidden" : entry->value));
}

static void admit(struct config_state *state, const struct override *entry,
                  struct findings *findings)
{
    const char *origin = overrides_get(&state->origins, entry->name);
    struct slice key = slice_from(entry->name);
    struct problem why;
    const struct setting *setting =
        setting_accept(SCOPE_BROKER, key, slice_from(entry->value), &why);
    if (!setting && setting_find(SCOPE_BROKER, key)) {
        findings_add(findings, FINDING_BLOCKING, entry->name, "%s: %s%s", origin, why.text,
                     strstr(entry->value, " #") ? " A comment needs a line of its own." : "");
        return;
    }
    if (!setting) {
        remark(state, NOTE_WARN,
               arena_printf(&state->arena, "%s: %s It is ignored.", origin, why.text));
        return;
    }
    if (setting->support == SETTING_HONOURED)
        remark_on_stray_marks(state, origin, entry, setting);
    if (setting->support == SETTING_NO_EFFECT)
        remark(state, NOTE_INFO,
               arena_printf(&state->arena, "%s: %s has no effect. %s", origin, entry->name,
                            setting->doc));
    findings_add(findings,
                 setting->support == SETTING_NO_EFFECT ? FINDING_NO_EFFECT : FINDING_HONOURED,
                 entry->name, "%s", setting->doc);
    overrides_set(&state->layers[LAYER_STATIC], key, slice_from(entry->value));
}

static void miss_zookeeper(const struct config_state *state, const char *file_name,
                           struct findings *findings)
{
    /* A misspelling is the likely cause, and its remark would go unseen. */
    const char *hint = "";
    VEC_EACH (earlier, &state->remarks) {
        if (strstr(earlier->text, "zookeeper.connect?"))
            hint = earlier->text;
    }
    findings_add(findings, FINDING_BLOCKING, "zookeeper.connect",
                 "%s: zookeeper.connect must be set, as in zookeeper.connect=localhost:2181.%s%s",
                 file_name, *hint ? " " : "", hint);
}

void config_gather(struct config_state *state, const struct config_input *input,
                   struct findings *findings)
{
    const char *file_name = input->file_name ? input->file_name : "settings";
    struct written written = {.state = state, .findings = findings};
    struct problem problem;
    read_jvm_options(&written, input->environment);
    bool readable = read_file(&written, file_name, input->text, &problem);
    read_environment(&written, input->environment, false);
    read_environment(&written, input->environment, true);
    for (size_t i = 0; readable && i < input->override_count; i++)
        readable = read_override(&written, input->overrides[i], &problem);

    if (readable) {
        VEC_EACH (entry, &written.values.entries)
            admit(state, entry, findings);
        if (!overrides_get(&written.values, "zookeeper.connect"))
            miss_zookeeper(state, file_name, findings);
    } else {
        findings_block(findings, "%s", problem.text);
    }
    overrides_free(&written.values);
}
