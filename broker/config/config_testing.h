/* Settings for unit tests, from the text of a file that need not set zookeeper.connect. */
#pragma once
#include "config/config.h"

/* NULL if it is refused. Its lines count from 1 in the file "test". */
struct broker_config *config_try(const char *text, struct problem *problem);

/* Fails the test if it is refused. */
struct broker_config *config_from(const char *text);

#define ck_assert_contains(text, part) \
    ck_assert_msg(strstr(text, part), "\"%s\" lacks \"%s\"", text, part)
