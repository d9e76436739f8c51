#include "config/jaas.h"

#include <ctype.h>
#include <strings.h>

/* A token is one of these, or a mark such as '=' or ';'. */
enum {
    TOKEN_END = -1,
    TOKEN_TEXT = -2, /* A word, or what stood in quotes. */
    TOKEN_BAD = -3,
};

struct parser {
    struct slice rest;
    enum jaas_form form;
    struct arena *arena;
    int line;
    int token;
    const char *text; /* Of TOKEN_TEXT. Of TOKEN_BAD, what is wrong. */
    struct jaas_module **tail;
    struct problem *problem;
};

static char take_byte(struct parser *parser)
{
    char byte = parser->rest.data[0];
    parser->rest = slice_skip(parser->rest, 1);
    if (byte == '\n' || (byte == '\r' && !slice_starts_with(parser->rest, SLICE("\n"))))
        parser->line++;
    return byte;
}

static bool skip(struct parser *parser, const char *text)
{
    if (!slice_starts_with(parser->rest, slice_from(text)))
        return false;
    parser->rest = slice_skip(parser->rest, strlen(text));
    return true;
}

static bool at_line_end(const struct parser *parser)
{
    return !parser->rest.len || parser->rest.data[0] == '\n' || parser->rest.data[0] == '\r';
}

static void skip_blanks_and_comments(struct parser *parser)
{
    while (parser->rest.len) {
        if (skip(parser, "/*")) {
            while (parser->rest.len && !skip(parser, "*/"))
                take_byte(parser);
        } else if (skip(parser, "//")) {
            while (!at_line_end(parser))
                take_byte(parser);
        } else if (isspace((unsigned char)parser->rest.data[0])) {
            take_byte(parser);
        } else {
            return;
        }
    }
}

static bool is_in_word(char byte)
{
    return isalnum((unsigned char)byte) || (unsigned char)byte >= 0x80 ||
           (byte && strchr("._-$*@", byte));
}

/* What follows a backslash, as Java's StreamTokenizer reads it. */
static unsigned take_escape(struct parser *parser)
{
    static const char letters[] = "abfnrtv";
    char first = take_byte(parser);
    const char *letter = first ? strchr(letters, first) : NULL;
    if (letter)
        return (unsigned)"\a\b\f\n\r\t\v"[letter - letters];
    if (first < '0' || first > '7')
        return (unsigned char)first;
    unsigned code = (unsigned)(first - '0');
    for (int more = first <= '3' ? 2 : 1;
         more && parser->rest.len && parser->rest.data[0] >= '0' && parser->rest.data[0] <= '7';
         more--)
        code = code * 8 + (unsigned)(take_byte(parser) - '0');
    return code;
}

static size_t quoted_len(struct slice text, char quote)
{
    size_t len = 0;
    while (len < text.len && text.data[len] != quote)
        len += text.data[len] == '\\' ? 2 : 1;
    return len;
}

static void set_token(struct parser *parser, int token, const char *text)
{
    parser->token = token;
    parser->text = text;
}

static void read_quoted(struct parser *parser, char quote)
{
    char *text = ARENA_NEW(parser->arena, char, quoted_len(parser->rest, quote) + 1);
    size_t len = 0;
    while (!at_line_end(parser) && parser->rest.data[0] != quote) {
        unsigned code = (unsigned char)take_byte(parser);
        if (code == '\\' && parser->rest.len) {
            bool is_number = isdigit((unsigned char)parser->rest.data[0]);
            code = take_escape(parser);
            /* An octal escape is a character, which takes two bytes of UTF-8 from here on. */
            if (is_number && code >= 0x80) {
                text[len++] = (char)(0xc0 | code >> 6);
                code = 0x80 | (code & 0x3f);
            }
        }
        text[len++] = (char)code;
    }
    if (!skip(parser, (char[]){quote, '\0'}))
        set_token(parser, TOKEN_BAD, "a quote is not closed");
    else if (strlen(text) != len)
        set_token(parser, TOKEN_BAD, "a value holds a NUL");
    else if (parser->form == JAAS_FILE && strstr(text, "${"))
        set_token(parser, TOKEN_BAD,
                  "${...} stands for a system property of Java; write the value itself");
    else
        set_token(parser, TOKEN_TEXT, text);
}

static void advance(struct parser *parser)
{
    skip_blanks_and_comments(parser);
    struct slice word = {parser->rest.data, 0};
    while (word.len < parser->rest.len && is_in_word(word.data[word.len]))
        word.len++;
    if (word.len) {
        parser->rest = slice_skip(parser->rest, word.len);
        set_token(parser, TOKEN_TEXT, arena_copy(parser->arena, word).data);
    } else if (!parser->rest.len) {
        set_token(parser, TOKEN_END, NULL);
    } else {
        char mark = take_byte(parser);
        if (mark == '"' || mark == '\'')
            read_quoted(parser, mark);
        else
            set_token(parser, (unsigned char)mark, NULL);
    }
}

static bool fail(struct parser *parser, const char *wanted)
{
    if (parser->token == TOKEN_BAD)
        return problem_set(parser->problem, "line %d: %s", parser->line, parser->text);
    return problem_set(parser->problem, "line %d: %s is missing", parser->line, wanted);
}

static bool expect_mark(struct parser *parser, char mark, const char *wanted)
{
    if (parser->token != mark)
        return fail(parser, wanted);
    advance(parser);
    return true;
}

static bool expect_text(struct parser *parser, const char **text, const char *wanted)
{
    if (parser->token != TOKEN_TEXT)
        return fail(parser, wanted);
    *text = parser->text;
    advance(parser);
    return true;
}

static bool is_control_flag(const char *word)
{
    return strcasecmp(word, "required") == 0 || strcasecmp(word, "requisite") == 0 ||
           strcasecmp(word, "sufficient") == 0 || strcasecmp(word, "optional") == 0;
}

static bool read_module(struct parser *parser, const char *section)
{
    struct jaas_module *module = ARENA_NEW(parser->arena, struct jaas_module, 1);
    module->section = section;
    *parser->tail = module;
    parser->tail = &module->next;
    if (!expect_text(parser, &module->class_name, "the class of a login module"))
        return false;
    if (parser->token != TOKEN_TEXT || !is_control_flag(parser->text))
        return fail(parser, "the word 'required' after the login module's class");
    advance(parser);

    while (parser->token == TOKEN_TEXT) {
        struct jaas_option *option = ARENA_NEW(parser->arena, struct jaas_option, 1);
        *option = (struct jaas_option){.next = module->options, .name = parser->text};
        module->options = option;
        advance(parser);
        if (!expect_mark(parser, '=', "the '=' of an option, or the ';' that ends a module,") ||
            !expect_text(parser, &option->value, "an option's value in double quotes"))
            return false;
    }
    return expect_mark(parser, ';', "the ';' that ends a login module, or a value's quotes,");
}

static bool read_section(struct parser *parser)
{
    const char *name = NULL;
    if (!expect_text(parser, &name, "the name of a section, such as KafkaServer,") ||
        !expect_mark(parser, '{', "the '{' after a section's name"))
        return false;
    while (parser->token == TOKEN_TEXT) {
        if (!read_module(parser, name))
            return false;
    }
    return expect_mark(parser, '}', "the '}' that ends a section") &&
           expect_mark(parser, ';', "the ';' after a section's '}'");
}

bool jaas_parse(struct slice text, enum jaas_form form, struct arena *arena,
                const struct jaas_module **modules, struct problem *problem)
{
    struct jaas_module *first = NULL;
    struct parser parser = {
        .rest = text, .form = form, .arena = arena, .line = 1, .tail = &first, .problem = problem};
    skip(&parser, "\xef\xbb\xbf");
    advance(&parser);
    bool valid = true;
    while (valid && parser.token != TOKEN_END)
        valid = form == JAAS_FILE ? read_section(&parser) : read_module(&parser, "");
    *modules = valid ? first : NULL;
    return valid;
}

const char *jaas_option(const struct jaas_module *module, const char *name)
{
    for (const struct jaas_option *option = module->options; option; option = option->next) {
        if (strcmp(option->name, name) == 0)
            return option->value;
    }
    return NULL;
}

bool jaas_identity(const struct jaas_module *module, struct sasl_identity *identity)
{
    identity->user = module ? jaas_option(module, "username") : NULL;
    identity->password = module ? jaas_option(module, "password") : NULL;
    return identity->user && *identity->user && identity->password && *identity->password;
}
