/* odradek settings: the reference of the settings, from their table. */
#include "config/table.h"
#include "tools/cli/output.h"
#include "tools/commands.h"

static const char *const support_names[] = {
    [SETTING_HONOURED] = "honoured",
    [SETTING_NO_EFFECT] = "no effect",
    [SETTING_UNSUPPORTED] = "not supported",
};

static bool mentions(const struct setting *setting, const char *word)
{
    return !word || (setting->name && strstr(setting->name, word)) ||
           (setting->topic_name && strstr(setting->topic_name, word));
}

static json_t *setting_json(const struct setting_section *section, const struct setting *setting)
{
    struct buf allowed = {0};
    setting_print_allowed(setting, &allowed);
    json_t *json = json_pack(
        "{s:o, s:o, s:s, s:s, s:o, s:s, s:b, s:s}", "broker", json_text(setting->name), "topic",
        json_text(setting->topic_name), "section", section->title, "support",
        support_names[setting->support], "default", json_text(setting->default_text), "allowed",
        buf_text(&allowed), "dynamic", setting->dynamic, "description", setting->doc);
    buf_free(&allowed);
    return json;
}

static void print_setting(const struct setting *setting, const json_t *json)
{
    print(TONE_STRONG, "%s", setting->name ? setting->name : setting->topic_name);
    if (setting->topic_name)
        print(TONE_PLAIN, " (of a topic%s%s)", setting->name ? ": " : "",
              setting->name ? setting->topic_name : "");
    say_nothing();
    if (setting->support != SETTING_HONOURED) {
        say(TONE_WARNING, "    %s: %s", support_names[setting->support], setting->doc);
        return;
    }
    say(TONE_PLAIN, "    %s", setting->doc);
    const char *fallback = setting->default_text;
    say(TONE_FAINT, "    Takes %s. Default: %s.%s", text_in(json, "allowed"),
        fallback && *fallback ? fallback : "none", setting->dynamic ? " Dynamic." : "");
}

static int run(struct cli *cli)
{
    const char *word = cli_argument(cli, 0);
    json_t *found = json_array();
    const struct setting_section *section;
    for (size_t i = 0; (section = setting_section_at(i)); i++) {
        for (const struct setting *row = section->rows; row < section->rows + section->count;
             row++) {
            if (!mentions(row, word))
                continue;
            json_t *json = setting_json(section, row);
            json_array_append_new(found, json);
            if (!cli->json)
                print_setting(row, json);
        }
    }
    if (json_array_size(found) == 0) {
        const char *nearest = setting_suggest(SCOPE_BROKER, slice_from(word));
        fail("no setting has '%s' in its name.%s%s%s", word, nearest ? " Did you mean " : "",
             nearest ? nearest : "", nearest ? "?" : "");
    }
    if (cli->json)
        print_json(found);
    else
        json_decref(found);
    return EXIT_FINE;
}

const struct command settings_command = {
    .name = "settings",
    .arguments = "[WORD]",
    .summary = "Describe the settings whose names hold a word",
    .example = "settings retention",
    .offline = true,
    .run = run,
};
