#include "net/tls/context.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>
#include <strings.h>

#include "net/tls/principal.h"
#include "net/tls/session.h"
#include "net/tls/store.h"
#include "net/tls/suites.h"

enum {
    /* RFC 8446 allows 2^24.5 under AES-GCM, which a follower's connection can reach in an hour. */
    RECORDS_PER_KEY = 1 << 24,
    LONGEST_CHAIN = 10,
    /* Java refuses a handshake message of over 32 KiB. With no names, a client offers what it has.
     */
    MOST_AUTHORITIES_NAMED = 100,
};

const char *tls_take_error(void)
{
    const char *reason = ERR_reason_error_string(ERR_get_error());
    ERR_clear_error();
    return reason ? reason : "OpenSSL gives no reason";
}

static bool is_set_to(const struct tls_settings *settings, enum tls_key key, const char *value)
{
    return settings->texts[key] && strcasecmp(settings->texts[key], value) == 0;
}

/* The settings of one store. */
struct source {
    enum tls_key type;
    enum tls_key location;
    enum tls_key password;
    enum tls_key text; /* PEM, in place of a file. */
    struct slice file;
    const char *key_password;
};

static bool read_source(const struct tls_settings *settings, const struct source *source,
                        struct tls_store *store, struct problem *problem)
{
    const char *path = settings->texts[source->location];
    const char *text = settings->texts[source->text];
    bool is_pem = is_set_to(settings, source->type, "PEM");
    if (text && path)
        return problem_set(problem, "%s and %s are both set; remove one",
                           tls_key_name(source->text), tls_key_name(source->location));
    if (text && !is_pem)
        return problem_set(problem, "%s needs %s=PEM", tls_key_name(source->text),
                           tls_key_name(source->type));
    if (!text && !path)
        return true;

    struct problem why;
    struct slice bytes = text ? slice_from(text) : source->file;
    if (is_pem ? tls_store_read_pem(store, bytes, source->key_password, &why)
               : tls_store_read_binary(store, bytes, settings->texts[source->password],
                                       source->key_password, &why))
        return true;
    if (text)
        return problem_set(problem, "cannot use %s: %s", tls_key_name(source->text), why.text);
    return problem_set(problem, "cannot use %s %s: %s", tls_key_name(source->location), path,
                       why.text);
}

static X509 *certificate_of(const struct tls_store *store, const EVP_PKEY *key)
{
    VEC_EACH (certificate, &store->chains) {
        if (X509_check_private_key(*certificate, key))
            return *certificate;
    }
    return NULL;
}

static X509 *issuer_of(const struct tls_store *store, X509 *subject)
{
    VEC_EACH (certificate, &store->chains) {
        if (X509_check_issued(*certificate, subject) == X509_V_OK)
            return X509_cmp(*certificate, subject) ? *certificate : NULL;
    }
    return NULL;
}

static void describe(struct tls_context *context, const X509 *certificate)
{
    distinguished_name_print(X509_get_subject_name(certificate), &context->subject);
    struct tm expiry;
    if (ASN1_TIME_to_tm(X509_get0_notAfter(certificate), &expiry))
        context->expires_ms = (int64_t)timegm(&expiry) * 1000;

    GENERAL_NAMES *names = X509_get_ext_d2i(certificate, NID_subject_alt_name, NULL, NULL);
    BIO *text = BIO_new(BIO_s_mem());
    INVARIANT(text);
    buf_printf(&context->alternative_names, "\n");
    for (int i = 0; i < sk_GENERAL_NAME_num(names); i++) {
        char *name = NULL;
        (void)BIO_reset(text);
        GENERAL_NAME_print(text, sk_GENERAL_NAME_value(names, i));
        long len = BIO_get_mem_data(text, &name);
        buf_printf(&context->alternative_names, "%.*s\n", (int)len, len ? name : "");
    }
    BIO_free(text);
    GENERAL_NAMES_free(names);
}

static bool use_key(struct tls_context *context, const struct tls_store *store, EVP_PKEY *key,
                    struct problem *problem)
{
    X509 *own = certificate_of(store, key);
    if (!own)
        return problem_set(problem,
                           "the key store has no certificate that matches its key; add it");
    STACK_OF(X509) *issuers = sk_X509_new_null();
    for (X509 *link = own; sk_X509_num(issuers) < LONGEST_CHAIN && (link = issuer_of(store, link));)
        INVARIANT(sk_X509_push(issuers, link));
    ERR_clear_error();
    bool used = SSL_CTX_use_cert_and_key(context->ssl, own, key, issuers, false);
    sk_X509_free(issuers);
    /* One key of each algorithm is used: the first. */
    if (!used && ERR_GET_REASON(ERR_peek_error()) != SSL_R_NOT_REPLACING_CERTIFICATE)
        return problem_set(problem, "cannot use the key store's certificate: %s", tls_take_error());
    if (key == store->keys.items[0])
        describe(context, own);
    return true;
}

static bool load_keys(struct tls_context *context, const struct tls_settings *settings,
                      struct problem *problem)
{
    char *const *texts = settings->texts;
    const char *password =
        texts[TLS_KEY_PASSWORD] ? texts[TLS_KEY_PASSWORD] : texts[TLS_KEYSTORE_PASSWORD];
    struct source keys = {
        TLS_KEYSTORE_TYPE, TLS_KEYSTORE_LOCATION,           TLS_KEYSTORE_PASSWORD,
        TLS_KEYSTORE_KEY,  buf_slice(&settings->key_store), password ? password : ""};
    struct source chain = keys;
    chain.text = TLS_KEYSTORE_CHAIN;

    struct tls_store store = {0};
    bool valid = read_source(settings, &keys, &store, problem) &&
                 (!texts[chain.text] || read_source(settings, &chain, &store, problem));
    if (valid && !store.keys.count &&
        (texts[keys.location] || texts[keys.text] || texts[chain.text]))
        valid = problem_set(problem, "the key store holds no private key; add it");
    if (valid && !store.keys.count && context->role != TLS_CLIENT)
        valid = problem_set(problem, "there is no key; set ssl.keystore.location");
    VEC_EACH (key, &store.keys)
        valid = valid && use_key(context, &store, *key, problem);
    tls_store_free(&store);
    return valid;
}

static bool load_trust(struct tls_context *context, const struct tls_settings *settings,
                       struct problem *problem)
{
    SSL_CTX *ssl = context->ssl;
    struct source source = {
        TLS_TRUSTSTORE_TYPE,         TLS_TRUSTSTORE_LOCATION,           TLS_TRUSTSTORE_PASSWORD,
        TLS_TRUSTSTORE_CERTIFICATES, buf_slice(&settings->trust_store), NULL};
    if (!settings->texts[source.location] && !settings->texts[source.text])
        return SSL_CTX_get_verify_mode(ssl) == SSL_VERIFY_NONE ||
               SSL_CTX_set_default_verify_paths(ssl) ||
               problem_set(problem, "cannot load this system's authorities; set a trust store");

    struct tls_store store = {0};
    bool valid = read_source(settings, &source, &store, problem) &&
                 (store.trusted.count || problem_set(problem, "the trust store is empty"));
    bool names_them = context->role != TLS_CLIENT && store.trusted.count <= MOST_AUTHORITIES_NAMED;
    VEC_EACH (certificate, &store.trusted) {
        if (valid && (!X509_STORE_add_cert(SSL_CTX_get_cert_store(ssl), *certificate) ||
                      (names_them && !SSL_CTX_add_client_CA(ssl, *certificate))))
            valid = problem_set(problem, "cannot use the trust store: %s", tls_take_error());
    }
    tls_store_free(&store);
    /* As in Java, whatever is in the store is trusted, be it a root or not. */
    X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(ssl), X509_V_FLAG_PARTIAL_CHAIN);
    return valid;
}

static int verify_mode(const struct tls_settings *settings, enum tls_role role)
{
    if (role == TLS_CLIENT || is_set_to(settings, TLS_CLIENT_AUTH, "requested"))
        return SSL_VERIFY_PEER;
    return is_set_to(settings, TLS_CLIENT_AUTH, "required")
               ? SSL_VERIFY_PEER | SSL_VERIFY_FAIL_IF_NO_PEER_CERT
               : SSL_VERIFY_NONE;
}

static void set_options(SSL_CTX *ssl)
{
    /* No session is resumed, so each connection faces the trust store of its time. */
    SSL_CTX_set_options(ssl, SSL_OP_NO_TICKET | SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_COMPRESSION |
                                 SSL_OP_CIPHER_SERVER_PREFERENCE);
    SSL_CTX_set_session_cache_mode(ssl, SSL_SESS_CACHE_OFF);
    SSL_CTX_set_num_tickets(ssl, 0);
    SSL_CTX_set_mode(ssl, SSL_MODE_RELEASE_BUFFERS | SSL_MODE_NO_AUTO_CHAIN);
    SSL_CTX_set_dh_auto(ssl, 1);
}

static bool read_rules(struct tls_context *context, const char *text, struct problem *problem)
{
    struct problem why;
    context->rules = principal_rules_parse(slice_from(text ? text : "DEFAULT"), &why);
    return context->rules || problem_set(problem, "ssl.principal.mapping.rules %s", why.text);
}

struct tls_context *tls_context_new(const struct tls_settings *settings, enum tls_role role,
                                    struct problem *problem)
{
    SSL_CTX *ssl = SSL_CTX_new(role == TLS_CLIENT ? TLS_client_method() : TLS_server_method());
    if (!ssl) {
        problem_set(problem, "cannot set up OpenSSL: %s; check its openssl.cnf", tls_take_error());
        return NULL;
    }
    struct tls_context *context = NEW(struct tls_context);
    *context = (struct tls_context){.references = 1,
                                    .role = role,
                                    .ssl = ssl,
                                    .transport = tls_session_transport_new(),
                                    .checks_host = settings->texts[TLS_ENDPOINT_IDENTIFICATION],
                                    .records_per_key = RECORDS_PER_KEY};
    set_options(ssl);
    SSL_CTX_set_verify(ssl, verify_mode(settings, role), NULL);
    bool valid =
        tls_choose_suites(ssl, settings, role == TLS_CLIENT, problem) &&
        load_keys(context, settings, problem) && load_trust(context, settings, problem) &&
        (role != TLS_SERVER || read_rules(context, settings->texts[TLS_PRINCIPAL_RULES], problem));
    ERR_clear_error();
    if (valid)
        return context;
    tls_context_unref(context);
    return NULL;
}

struct tls_context *tls_context_load(struct os *os, tls_lookup_cb *lookup, const void *arg,
                                     enum tls_role role, struct problem *problem)
{
    struct tls_settings settings;
    tls_settings_gather(&settings, lookup, arg);
    struct tls_context *context = tls_settings_read_stores(&settings, os, problem)
                                      ? tls_context_new(&settings, role, problem)
                                      : NULL;
    tls_settings_free(&settings);
    return context;
}

void tls_context_unref(struct tls_context *context)
{
    if (!context || --context->references)
        return;
    SSL_CTX_free(context->ssl);
    BIO_meth_free(context->transport);
    principal_rules_free(context->rules);
    buf_free(&context->subject);
    buf_free(&context->alternative_names);
    free(context);
}
