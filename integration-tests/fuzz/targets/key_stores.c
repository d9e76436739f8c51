/* A key store in JKS, PKCS#12 or PEM, and the subjects of the certificates in it. */
#include <openssl/x509.h>

#include "integration-tests/fuzz/fuzz.h"
#include "net/tls/jks.h"
#include "net/tls/principal.h"
#include "net/tls/store.h"

#define PASSWORD "secret" /* That of the seeds. */

static void walk_jks(struct slice input)
{
    jks_items items = {0};
    struct problem problem;
    jks_parse(input, PASSWORD, &items, &problem);
    VEC_EACH (item, &items)
        fuzz_touch(item->der);
    VEC_FREE(&items);
}

static void run(struct slice input)
{
    walk_jks(input);

    struct tls_store store = {0};
    struct problem problem;
    /* Without the store's password, no checksum stands between a change and the keys. */
    tls_store_read_binary(&store, input, NULL, PASSWORD, &problem);
    tls_store_read_pem(&store, input, PASSWORD, &problem);
    struct buf subjects = {0};
    VEC_EACH (certificate, &store.trusted)
        distinguished_name_print(X509_get_subject_name(*certificate), &subjects);
    buf_free(&subjects);
    tls_store_free(&store);
}

FUZZ_TARGET("key_stores", .run = run)
