#include "net/tls/tls_testing.h"

#include <openssl/pem.h>

static char *self_signed_pem(void)
{
    EVP_PKEY *key = EVP_EC_gen("P-256");
    X509 *certificate = X509_new();
    BIO *pem = BIO_new(BIO_s_mem());
    INVARIANT(key && certificate && pem);
    X509_NAME *name = X509_get_subject_name(certificate);
    INVARIANT(X509_NAME_add_entry_by_txt(name, "CN", MBSTRING_ASC,
                                         (const unsigned char *)"localhost", -1, -1, 0));
    INVARIANT(X509_set_issuer_name(certificate, name) && X509_set_pubkey(certificate, key) &&
              X509_gmtime_adj(X509_getm_notBefore(certificate), -3600) &&
              X509_gmtime_adj(X509_getm_notAfter(certificate), 3600) &&
              X509_sign(certificate, key, EVP_sha256()));
    INVARIANT(PEM_write_bio_PrivateKey(pem, key, NULL, NULL, 0, NULL, NULL) &&
              PEM_write_bio_X509(pem, certificate));
    char *bytes = NULL;
    long len = BIO_get_mem_data(pem, &bytes);
    char *text = slice_dup((struct slice){bytes, (size_t)len});
    BIO_free(pem);
    X509_free(certificate);
    EVP_PKEY_free(key);
    return text;
}

struct tls_contexts tls_testing_contexts(const char *protocols)
{
    char *pem = self_signed_pem();
    struct tls_settings settings = {.texts = {[TLS_ENABLED_PROTOCOLS] = (char *)protocols,
                                              [TLS_KEYSTORE_TYPE] = "PEM",
                                              [TLS_KEYSTORE_KEY] = pem,
                                              [TLS_TRUSTSTORE_TYPE] = "PEM",
                                              [TLS_TRUSTSTORE_CERTIFICATES] = pem}};
    struct problem problem;
    struct tls_contexts contexts = {tls_context_new(&settings, TLS_SERVER, &problem),
                                    tls_context_new(&settings, TLS_CLIENT, &problem)};
    INVARIANT(contexts.server && contexts.client);
    free(pem);
    return contexts;
}
