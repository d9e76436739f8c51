/* The settings that guard what is kept in ZooKeeper. */
#include "config/rows.h"
#include "config/seal.h"
#include "config/zookeeper_login.h"

static bool is_key_length(struct slice text)
{
    int32_t bits;
    return slice_to_i32(text, &bits) && (bits == 128 || bits == 192 || bits == 256);
}

static const struct setting secrets[] = {
    {.name = ZOOKEEPER_LOGIN_KEY,
     .type = SETTING_PASSWORD,
     .doc = "USER:PASSWORD for ZooKeeper's digest scheme, or two while one replaces the other. "
            "Without this, the Client section of the JAAS file."},
    {.name = "zookeeper.set.acl",
     BROKER_FIELD(BOOLEAN, zookeeper_set_acl),
     .default_text = "false",
     .doc =
         "Whether new znodes can be changed, and those with secrets read, only with that login."},
    {.name = "password.encoder.secret",
     .type = SETTING_PASSWORD,
     .doc = "Encrypts the passwords among this broker's dynamic settings, which are refused "
            "without it."},
    {.name = "password.encoder.old.secret",
     .type = SETTING_PASSWORD,
     .doc = "The one before. What it encrypted is encrypted anew at the start."},
    {.name = "password.encoder.cipher.algorithm",
     .type = SETTING_STRING,
     .default_text = "AES/CBC/PKCS5Padding",
     CHOICES("AES/CBC/PKCS5Padding", "AES/GCM/NoPadding"),
     .any_case = true,
     .doc = "The cipher for them."},
    {.name = "password.encoder.keyfactory.algorithm",
     .type = SETTING_STRING,
     CHOICES("PBKDF2WithHmacSHA512", "PBKDF2WithHmacSHA256", "PBKDF2WithHmacSHA1"),
     .any_case = true,
     .doc = "How the key is derived from the secret; without this, by the first."},
    {.name = "password.encoder.key.length",
     .type = SETTING_INT,
     .default_text = "128",
     .accepts = is_key_length,
     .allowed = "128, 192 or 256",
     .doc = "The key's length in bits: 128, 192 or 256."},
    {.name = "password.encoder.iterations",
     .type = SETTING_INT,
     .default_text = "4096",
     BETWEEN(1024, SEAL_MOST_ITERATIONS),
     .doc = "The rounds of that derivation."},
};

const struct setting_section secret_sections[] = {
    SECTION("Secrets in ZooKeeper", secrets),
    {0},
};
