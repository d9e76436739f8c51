/* Protocol versions and cipher suites, by Java's names. */
#pragma once
#include <openssl/types.h>

#include "net/tls/settings.h"

bool tls_choose_suites(SSL_CTX *ssl, const struct tls_settings *settings, bool is_client,
                       struct problem *problem);
