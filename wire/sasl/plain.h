/* The one message of the PLAIN mechanism (RFC 4616). Any thread. */
#pragma once
#include "wire/base/arena.h"

struct plain_message {
    struct slice acts_for; /* The authorization id, which is mostly empty. */
    struct slice user;
    struct slice password;
};

struct slice plain_format(struct arena *arena, const char *user, const char *password);

/* The parts are views into token, and hold no NUL. */
bool plain_parse(struct slice token, struct plain_message *message);

/* Its time tells neither where they differ, nor whether their lengths do. */
bool plain_passwords_equal(struct slice a, struct slice b);
