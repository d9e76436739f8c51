#include "net/tls/suites.h"

#include <openssl/ssl.h>

#include "config/setting.h"

/* Forward secret and authenticated, in Java's order. */
#define DEFAULT_SUITES_1_3 \
    "TLS_AES_256_GCM_SHA384:TLS_AES_128_GCM_SHA256:TLS_CHACHA20_POLY1305_SHA256"
#define DEFAULT_SUITES_1_2 "ECDHE+AESGCM:ECDHE+CHACHA20:DHE+aRSA+AESGCM"

struct choice {
    bool allows_1_2;
    bool allows_1_3;
    struct buf suites_1_2;
    struct buf suites_1_3;
};

static bool read_protocols(const char *text, struct choice *choice, struct problem *problem)
{
    for (struct slice rest = list_text_items(slice_from(text)), name;
         list_text_next(&rest, &name);) {
        if (slice_is(name, "TLSv1.2"))
            choice->allows_1_2 = true;
        else if (slice_is(name, "TLSv1.3"))
            choice->allows_1_3 = true;
        /* Java, too, accepts the names of the broken versions and never speaks them. */
        else if (name.len && !slice_is(name, "TLSv1") && !slice_is(name, "TLSv1.1"))
            return problem_set(problem, "ssl.enabled.protocols has '%.*s'; use TLSv1.2 or TLSv1.3",
                               SLICE_ARGS(name));
    }
    if (!text)
        choice->allows_1_2 = choice->allows_1_3 = true;
    return true;
}

static bool add_suite(const char *name, struct choice *choice, struct problem *problem)
{
    if (!*name || strcmp(name, "TLS_EMPTY_RENEGOTIATION_INFO_SCSV") == 0)
        return true;
    const char *own_name = OPENSSL_cipher_name(name);
    if (strcmp(own_name, "(NONE)") == 0 || strstr(name, "_anon_") || strstr(name, "_NULL_"))
        return problem_set(problem,
                           "ssl.cipher.suites has '%s', which is unknown or unsafe; use standard "
                           "names, such as TLS_AES_256_GCM_SHA384, or leave it empty",
                           name);
    struct buf *list = strstr(name, "_WITH_") ? &choice->suites_1_2 : &choice->suites_1_3;
    buf_printf(list, "%s%s", list->len ? ":" : "", own_name);
    return true;
}

static bool read_suites(const char *text, struct choice *choice, struct problem *problem)
{
    if (!text) {
        buf_printf(&choice->suites_1_2, DEFAULT_SUITES_1_2);
        buf_printf(&choice->suites_1_3, DEFAULT_SUITES_1_3);
    }
    bool valid = true;
    for (struct slice rest = list_text_items(slice_from(text)), item;
         text && valid && list_text_next(&rest, &item);) {
        char *name = slice_dup(item);
        valid = add_suite(name, choice, problem);
        free(name);
    }
    return valid;
}

static bool apply(SSL_CTX *ssl, struct choice *choice, struct problem *problem)
{
    bool has_1_2 = choice->allows_1_2 && choice->suites_1_2.len &&
                   SSL_CTX_set_cipher_list(ssl, buf_text(&choice->suites_1_2));
    bool has_1_3 = choice->allows_1_3 && choice->suites_1_3.len &&
                   SSL_CTX_set_ciphersuites(ssl, buf_text(&choice->suites_1_3));
    return ((has_1_2 || has_1_3) &&
            SSL_CTX_set_min_proto_version(ssl, has_1_2 ? TLS1_2_VERSION : TLS1_3_VERSION) &&
            SSL_CTX_set_max_proto_version(ssl, has_1_3 ? TLS1_3_VERSION : TLS1_2_VERSION)) ||
           problem_set(problem, "ssl.protocol, ssl.enabled.protocols and ssl.cipher.suites leave "
                                "neither TLSv1.2 nor TLSv1.3 with a cipher suite; widen them");
}

bool tls_choose_suites(SSL_CTX *ssl, const struct tls_settings *settings, bool is_client,
                       struct problem *problem)
{
    struct choice choice = {0};
    bool valid = read_protocols(settings->texts[TLS_ENABLED_PROTOCOLS], &choice, problem) &&
                 read_suites(settings->texts[TLS_CIPHER_SUITES], &choice, problem);
    if (is_client && slice_is(slice_from(settings->texts[TLS_PROTOCOL]), "TLSv1.2"))
        choice.allows_1_3 = false;
    valid = valid && apply(ssl, &choice, problem);
    buf_free(&choice.suites_1_2);
    buf_free(&choice.suites_1_3);
    return valid;
}
