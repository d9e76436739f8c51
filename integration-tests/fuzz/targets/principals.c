/* A value of ssl.principal.mapping.rules, a NUL, and a certificate's subject. The subject is also
 * read as DER. */
#include <openssl/err.h>
#include <openssl/x509.h>

#include "integration-tests/fuzz/fuzz.h"
#include "net/tls/principal.h"

static void print_name(struct slice der, struct buf *out)
{
    const unsigned char *next = (const unsigned char *)der.data;
    X509_NAME *name = d2i_X509_NAME(NULL, &next, (long)der.len);
    if (name)
        distinguished_name_print(name, out);
    X509_NAME_free(name);
    ERR_clear_error();
}

static void run(struct slice input)
{
    struct slice subject = input;
    struct slice text;
    if (!slice_split(&subject, '\0', &text) || !subject.data)
        return;
    struct buf out = {0};
    struct problem problem;
    struct principal_rules *rules = principal_rules_parse(text, &problem);
    if (rules)
        principal_rules_apply(rules, subject, &out);
    principal_rules_free(rules);
    print_name(subject, &out);
    buf_free(&out);
}

FUZZ_TARGET("principals", .run = run)
