#include "net/tls/store.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/pkcs12.h>
#include <openssl/provider.h>

#include "net/tls/jks.h"

#define JCEKS_MAGIC SLICE("\xce\xce\xce\xce")
#define JAVA_TRUSTS_OID "2.16.840.1.113894.746875.1.1"

/* These take over their argument, which is NULL if it could not be decoded. */
static bool add_certificate(struct tls_store *store, X509 *certificate, bool in_chain, bool trusted,
                            struct problem *problem)
{
    if (!certificate)
        return problem_set(problem, "a certificate in it is damaged");
    if (in_chain && X509_up_ref(certificate))
        VEC_PUSH(&store->chains, certificate);
    if (trusted && X509_up_ref(certificate))
        VEC_PUSH(&store->trusted, certificate);
    X509_free(certificate);
    return true;
}

static bool add_key(struct tls_store *store, EVP_PKEY *key, struct problem *problem)
{
    if (!key)
        return problem_set(problem, "the key's password is wrong, or the key is damaged");
    VEC_PUSH(&store->keys, key);
    return true;
}

/* A value in a properties file has lost its line breaks, which OpenSSL needs. */
static void restore_lines(struct slice label, struct slice body, struct buf *pem)
{
    buf_printf(pem, "-----BEGIN %.*s-----\n", SLICE_ARGS(label));
    if (memchr(body.data, ':', body.len)) { /* The headers of an old encrypted key. */
        buf_printf(pem, "%.*s", SLICE_ARGS(slice_trim(body)));
    } else {
        for (size_t i = 0, kept = 0; i < body.len; i++) {
            if ((unsigned char)body.data[i] <= ' ')
                continue;
            if (kept && kept % 64 == 0)
                buf_append(pem, "\n", 1);
            buf_append(pem, &body.data[i], 1);
            kept++;
        }
    }
    buf_printf(pem, "\n-----END %.*s-----\n", SLICE_ARGS(label));
}

static bool take_until(struct slice *rest, struct slice mark, struct slice *before)
{
    const char *found = rest->len ? memmem(rest->data, rest->len, mark.data, mark.len) : NULL;
    if (!found)
        return false;
    *before = (struct slice){rest->data, (size_t)(found - rest->data)};
    *rest = slice_skip(*rest, before->len + mark.len);
    return true;
}

static bool read_pem_block(struct tls_store *store, struct slice label, struct slice body,
                           const char *key_password, struct problem *problem)
{
    struct buf pem = {0};
    restore_lines(label, body, &pem);
    BIO *input = BIO_new_mem_buf(pem.data, (int)pem.len);
    INVARIANT(input);
    bool valid = true;
    struct slice ignored;
    /* With no password at all, OpenSSL would ask the terminal. */
    if (take_until(&label, SLICE("CERTIFICATE"), &ignored) && !label.len)
        valid =
            add_certificate(store, PEM_read_bio_X509(input, NULL, NULL, ""), true, true, problem);
    else if (key_password && take_until(&label, SLICE("PRIVATE KEY"), &ignored))
        valid = add_key(store, PEM_read_bio_PrivateKey(input, NULL, NULL, (void *)key_password),
                        problem);
    BIO_free(input);
    OPENSSL_cleanse(pem.data, pem.len);
    buf_free(&pem);
    return valid;
}

bool tls_store_read_pem(struct tls_store *store, struct slice text, const char *key_password,
                        struct problem *problem)
{
    struct slice label, body;
    if (!take_until(&text, SLICE("-----BEGIN "), &label))
        return problem_set(problem, "it is not PEM; if it is JKS or PKCS12, set its type");
    do {
        if (!take_until(&text, SLICE("-----"), &label) ||
            !take_until(&text, SLICE("-----END "), &body))
            return problem_set(problem, "it is cut short");
        if (!read_pem_block(store, label, body, key_password, problem))
            return false;
    } while (take_until(&text, SLICE("-----BEGIN "), &label));
    return true;
}

static bool read_jks_item(struct tls_store *store, struct jks_item item, const char *key_password,
                          struct problem *problem)
{
    const unsigned char *der = (const unsigned char *)item.der.data;
    if (item.kind != JKS_PROTECTED_KEY)
        return add_certificate(store, d2i_X509(NULL, &der, (long)item.der.len),
                               item.kind != JKS_TRUSTED_CERTIFICATE, item.kind != JKS_ISSUER,
                               problem);
    if (!key_password)
        return true;
    struct buf key = {0};
    bool valid = jks_recover_key(item.der, key_password, &key, problem);
    der = (const unsigned char *)key.data;
    valid = valid && add_key(store, d2i_AutoPrivateKey(NULL, &der, (long)key.len), problem);
    if (key.len)
        OPENSSL_cleanse(key.data, key.len);
    buf_free(&key);
    return valid;
}

static bool read_jks(struct tls_store *store, struct slice file, const char *password,
                     const char *key_password, struct problem *problem)
{
    jks_items items = {0};
    bool valid = jks_parse(file, password, &items, problem);
    VEC_EACH (item, &items)
        valid = valid && read_jks_item(store, *item, key_password, problem);
    VEC_FREE(&items);
    return valid;
}

static bool is_marked_trusted(const PKCS12_SAFEBAG *bag)
{
    ASN1_OBJECT *mark = OBJ_txt2obj(JAVA_TRUSTS_OID, true);
    bool marked = X509at_get_attr_by_OBJ(PKCS12_SAFEBAG_get0_attrs(bag), mark, -1) >= 0;
    ASN1_OBJECT_free(mark);
    return marked;
}

static bool read_bag(struct tls_store *store, PKCS12_SAFEBAG *bag, const char *key_password,
                     struct problem *problem)
{
    int kind = PKCS12_SAFEBAG_get_nid(bag);
    if (kind == NID_certBag) {
        bool marked = is_marked_trusted(bag);
        return add_certificate(store, PKCS12_SAFEBAG_get1_cert(bag), !marked,
                               marked || PKCS12_SAFEBAG_get0_attr(bag, NID_localKeyID), problem);
    }
    if (key_password && kind == NID_keyBag)
        return add_key(store, EVP_PKCS82PKEY(PKCS12_SAFEBAG_get0_p8inf(bag)), problem);
    if (!key_password || kind != NID_pkcs8ShroudedKeyBag)
        return true;
    PKCS8_PRIV_KEY_INFO *plain = PKCS12_decrypt_skey(bag, key_password, -1);
    bool valid = add_key(store, plain ? EVP_PKCS82PKEY(plain) : NULL, problem);
    PKCS8_PRIV_KEY_INFO_free(plain);
    return valid;
}

static STACK_OF(PKCS12_SAFEBAG) * open_safe(PKCS7 *safe, const char *password)
{
    if (!PKCS7_type_is_encrypted(safe))
        return PKCS12_unpack_p7data(safe);
    STACK_OF(PKCS12_SAFEBAG) *bags = PKCS12_unpack_p7encdata(safe, password, -1);
    if (bags)
        return bags;
    /* Until 2021 Java and OpenSSL hid certificates with RC2, which now lives apart. */
    OSSL_PROVIDER *legacy = OSSL_PROVIDER_try_load(NULL, "legacy", true);
    if (!legacy)
        return NULL;
    bags = PKCS12_unpack_p7encdata(safe, password, -1);
    OSSL_PROVIDER_unload(legacy);
    return bags;
}

static bool read_pkcs12(struct tls_store *store, PKCS12 *file, const char *password,
                        const char *key_password, struct problem *problem)
{
    if (password && PKCS12_mac_present(file) && !PKCS12_verify_mac(file, password, -1))
        return problem_set(problem, "the store's password is wrong, or the file is damaged");
    STACK_OF(PKCS7) *safes = PKCS12_unpack_authsafes(file);
    bool valid = safes || problem_set(problem, "it is damaged");
    for (int i = 0; valid && i < sk_PKCS7_num(safes); i++) {
        STACK_OF(PKCS12_SAFEBAG) *bags =
            open_safe(sk_PKCS7_value(safes, i), password ? password : "");
        valid = bags || problem_set(problem, "it cannot be decrypted; set the store's password");
        for (int j = 0; valid && j < sk_PKCS12_SAFEBAG_num(bags); j++)
            valid = read_bag(store, sk_PKCS12_SAFEBAG_value(bags, j), key_password, problem);
        sk_PKCS12_SAFEBAG_pop_free(bags, PKCS12_SAFEBAG_free);
    }
    sk_PKCS7_pop_free(safes, PKCS7_free);

    /* A file of certificates alone, from a tool that does not mark them as Java does. */
    if (!store->trusted.count) {
        VEC_EACH (certificate, &store->chains)
            add_certificate(store, X509_dup(*certificate), false, true, problem);
    }
    return valid;
}

bool tls_store_read_binary(struct tls_store *store, struct slice file, const char *password,
                           const char *key_password, struct problem *problem)
{
    if (jks_has_magic(file))
        return read_jks(store, file, password, key_password, problem);
    if (slice_starts_with(file, JCEKS_MAGIC))
        return problem_set(problem, "it is JCEKS; convert it with keytool -importkeystore");
    const unsigned char *der = (const unsigned char *)file.data;
    PKCS12 *parsed = d2i_PKCS12(NULL, &der, (long)file.len);
    if (!parsed)
        return problem_set(problem, "it is neither JKS nor PKCS12; if it is PEM, set its type");
    bool valid = read_pkcs12(store, parsed, password, key_password, problem);
    PKCS12_free(parsed);
    return valid;
}

void tls_store_free(struct tls_store *store)
{
    VEC_EACH (key, &store->keys)
        EVP_PKEY_free(*key);
    VEC_EACH (certificate, &store->chains)
        X509_free(*certificate);
    VEC_EACH (certificate, &store->trusted)
        X509_free(*certificate);
    VEC_FREE(&store->keys);
    VEC_FREE(&store->chains);
    VEC_FREE(&store->trusted);
    ERR_clear_error();
}
