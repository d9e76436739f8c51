/* Contexts for tests, on a fresh self-signed certificate for localhost. */
#pragma once
#include "net/tls/renewal.h"

/* protocols is a value of ssl.enabled.protocols. */
struct tls_contexts tls_testing_contexts(const char *protocols);
