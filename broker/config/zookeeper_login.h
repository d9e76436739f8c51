/* Logins for ZooKeeper's digest scheme, as the broker and the odradek command are given them. */
#pragma once
#include "wire/base/arena.h"

#define ZOOKEEPER_LOGIN_KEY "odradek.zookeeper.login"
#define ZOOKEEPER_LOGIN_FORM "USER:PASSWORD, or several with spaces between them"

/* *logins lives in arena and ends in NULL. It is NULL for a null or blank text. */
bool zookeeper_logins_parse(struct slice text, struct arena *arena, const char *const **logins);
