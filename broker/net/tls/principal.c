#include "net/tls/principal.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <ctype.h>
#include <openssl/x509.h>
#include <pcre2.h>

#include "wire/base/vec.h"

enum {
    LONGEST_NAME_BYTES = 4096
};

static const char *keyword_of(int nid)
{
    switch (nid) {
    case NID_commonName:
    case NID_countryName:
    case NID_localityName:
    case NID_stateOrProvinceName:
    case NID_organizationName:
    case NID_organizationalUnitName:
    case NID_domainComponent:
    case NID_userId:
        return OBJ_nid2sn(nid);
    case NID_streetAddress:
        return "STREET";
    default:
        return NULL;
    }
}

static bool is_padding(char c)
{
    return c == ' ' || c == '\r';
}

static void print_escaped(struct slice text, struct buf *out)
{
    size_t start = 0, end = text.len;
    while (start < end && is_padding(text.data[start]))
        start++;
    while (end > start && is_padding(text.data[end - 1]))
        end--;
    for (size_t i = 0; i < text.len; i++) {
        char c = text.data[i];
        if (!c)
            buf_printf(out, "\\00");
        else
            buf_printf(out, i < start || i >= end || strchr(",=+<>#;\"\\", c) ? "\\%c" : "%c", c);
    }
}

/* What has no keyword, or is no text, is given in numbers and hexadecimal. */
static void print_attribute(const X509_NAME_ENTRY *entry, struct buf *out)
{
    const ASN1_OBJECT *type = X509_NAME_ENTRY_get_object(entry);
    const ASN1_STRING *value = X509_NAME_ENTRY_get_data(entry);
    const char *keyword = keyword_of(OBJ_obj2nid(type));
    char oid[128] = "";
    OBJ_obj2txt(oid, sizeof oid, type, true);
    buf_printf(out, "%s=", keyword ? keyword : oid);

    unsigned char *bytes = NULL;
    int len = keyword ? ASN1_STRING_to_UTF8(&bytes, value) : -1;
    if (len >= 0) {
        print_escaped((struct slice){(const char *)bytes, (size_t)len}, out);
    } else {
        len = i2d_ASN1_PRINTABLE(value, &bytes);
        buf_printf(out, "#");
        for (int i = 0; i < len; i++)
            buf_printf(out, "%02x", bytes[i]);
    }
    OPENSSL_free(bytes);
}

static int part_of(const X509_NAME *name, int index)
{
    return X509_NAME_ENTRY_set(X509_NAME_get_entry(name, index));
}

/* The parts come last first, but the attributes within one part in their own order. */
void distinguished_name_print(const X509_NAME *name, struct buf *out)
{
    for (int end = X509_NAME_entry_count(name), start; end > 0; end = start) {
        for (start = end - 1; start && part_of(name, start - 1) == part_of(name, start);)
            start--;
        for (int i = start; i < end; i++) {
            print_attribute(X509_NAME_get_entry(name, i), out);
            buf_printf(out, "%s", i + 1 < end ? "+" : start ? "," : "");
        }
    }
}

struct rule {
    pcre2_code *pattern;    /* NULL for DEFAULT. */
    struct buf replacement; /* In PCRE2's extended notation. */
    const char *recasing;   /* Likewise, for the whole result. NULL for none. */
};

struct principal_rules {
    VEC(struct rule) list;
    pcre2_code *everything;
};

static pcre2_code *compile(struct slice pattern, struct problem *problem)
{
    int code;
    PCRE2_SIZE position;
    pcre2_code *compiled =
        pcre2_compile((PCRE2_SPTR)pattern.data, pattern.len, PCRE2_UTF | PCRE2_NEVER_BACKSLASH_C,
                      &code, &position, NULL);
    if (compiled)
        return compiled;
    PCRE2_UCHAR why[128] = "";
    (void)pcre2_get_error_message(code, why, sizeof why);
    problem_set(problem, "has the faulty pattern '%.*s': %s", SLICE_ARGS(pattern), why);
    return NULL;
}

static bool take_word(struct slice *rest, struct slice word)
{
    bool found = slice_starts_with(*rest, word);
    *rest = slice_skip(*rest, found ? word.len : 0);
    return found;
}

/* Up to the next slash that has no backslash before it. */
static bool take_field(struct slice *rest, struct slice *field)
{
    size_t len = 0;
    while (len < rest->len && rest->data[len] != '/')
        len += rest->data[len] == '\\' ? 2 : 1;
    if (len >= rest->len)
        return false;
    *field = (struct slice){rest->data, len};
    *rest = slice_skip(*rest, len + 1);
    return true;
}

/* Takes as many digits as still name a group. Returns false if the first does not. */
static bool take_group(struct slice *rest, uint32_t groups, uint32_t *group)
{
    size_t len = 0;
    for (*group = 0; len < rest->len && isdigit((unsigned char)rest->data[len]); len++) {
        uint32_t longer = *group * 10 + (uint32_t)(rest->data[len] - '0');
        if (longer > groups)
            break;
        *group = longer;
    }
    *rest = slice_skip(*rest, len);
    return len > 0;
}

static void translate_replacement(struct slice rest, struct rule *rule)
{
    uint32_t groups = 0, group;
    INVARIANT(pcre2_pattern_info(rule->pattern, PCRE2_INFO_CAPTURECOUNT, &groups) == 0);
    while (rest.len) {
        char c = rest.data[0];
        rest = slice_skip(rest, 1);
        if (c == '$' && take_group(&rest, groups, &group)) {
            buf_printf(&rule->replacement, "${%u}", group);
            continue;
        }
        if (c == '$' && slice_starts_with(rest, SLICE("{"))) {
            buf_printf(&rule->replacement, "$");
            continue;
        }
        if (c == '\\' && rest.len) {
            c = rest.data[0];
            rest = slice_skip(rest, 1);
        }
        buf_printf(&rule->replacement, c == '$' || c == '\\' ? "\\%c" : "%c", c);
    }
}

static bool take_rule(struct slice *rest, struct rule *rule, struct problem *problem)
{
    struct slice whole = *rest, pattern, replacement;
    bool valid = take_word(rest, SLICE("DEFAULT"));
    if (!valid && take_word(rest, SLICE("RULE:")) && take_field(rest, &pattern) &&
        take_field(rest, &replacement)) {
        rule->pattern = compile(pattern, problem);
        if (!rule->pattern)
            return false;
        translate_replacement(replacement, rule);
        if (take_word(rest, SLICE("L")))
            rule->recasing = "\\L$0";
        else if (take_word(rest, SLICE("U")))
            rule->recasing = "\\U$0";
        /* Kafka overlooks whatever else precedes the comma, and files rely on that. */
        while (rest->len && rest->data[0] != ',')
            *rest = slice_skip(*rest, 1);
        valid = true;
    }
    *rest = slice_trim(*rest);
    return (valid && (!rest->len || rest->data[0] == ',')) ||
           problem_set(problem,
                       "must be a list of DEFAULT or RULE:pattern/replacement/[LU], but has '%.*s'",
                       SLICE_ARGS(whole));
}

struct principal_rules *principal_rules_parse(struct slice text, struct problem *problem)
{
    struct principal_rules *rules = NEW(struct principal_rules);
    rules->everything = compile(SLICE("(?s).+"), problem);
    INVARIANT(rules->everything);
    while ((text = slice_trim(text)).len) {
        if (take_word(&text, SLICE(",")))
            continue;
        VEC_PUSH(&rules->list, (struct rule){0});
        if (!take_rule(&text, &rules->list.items[rules->list.count - 1], problem)) {
            principal_rules_free(rules);
            return NULL;
        }
    }
    return rules;
}

static int match_whole(const pcre2_code *pattern, struct slice name)
{
    pcre2_match_data *match = pcre2_match_data_create_from_pattern(pattern, NULL);
    INVARIANT(match);
    int result = pcre2_match(pattern, (PCRE2_SPTR)name.data, name.len, 0,
                             PCRE2_ANCHORED | PCRE2_ENDANCHORED, match, NULL);
    pcre2_match_data_free(match);
    return result;
}

static bool replace_all(const pcre2_code *pattern, struct slice text, struct slice replacement,
                        struct buf *out)
{
    PCRE2_SIZE len = LONGEST_NAME_BYTES;
    uint32_t options =
        PCRE2_SUBSTITUTE_GLOBAL | PCRE2_SUBSTITUTE_EXTENDED | PCRE2_SUBSTITUTE_UNSET_EMPTY;
    if (pcre2_substitute(pattern, (PCRE2_SPTR)text.data, text.len, 0, options, NULL, NULL,
                         (PCRE2_SPTR)replacement.data, replacement.len,
                         (PCRE2_UCHAR *)buf_reserve(out, LONGEST_NAME_BYTES), &len) < 0)
        return false;
    out->len += len;
    return true;
}

static bool rewrite(const struct principal_rules *rules, const struct rule *rule, struct slice name,
                    struct buf *out)
{
    struct buf replaced = {0};
    bool done = replace_all(rule->pattern, name, buf_slice(&rule->replacement), &replaced) &&
                replace_all(rules->everything, buf_slice(&replaced),
                            slice_from(rule->recasing ? rule->recasing : "$0"), out);
    buf_free(&replaced);
    return done;
}

bool principal_rules_apply(const struct principal_rules *rules, struct slice name, struct buf *out)
{
    VEC_EACH (rule, &rules->list) {
        if (!rule->pattern) {
            buf_append(out, name.data, name.len);
            return true;
        }
        /* After an error, such as too much backtracking, a later rule must not decide. */
        int result = match_whole(rule->pattern, name);
        if (result != PCRE2_ERROR_NOMATCH)
            return result > 0 && rewrite(rules, rule, name, out);
    }
    return false;
}

void principal_rules_free(struct principal_rules *rules)
{
    if (!rules)
        return;
    VEC_EACH (rule, &rules->list) {
        pcre2_code_free(rule->pattern);
        buf_free(&rule->replacement);
    }
    VEC_FREE(&rules->list);
    pcre2_code_free(rules->everything);
    free(rules);
}
