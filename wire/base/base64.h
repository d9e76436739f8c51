/* Base64 with the standard alphabet. Any thread. */
#pragma once
#include "wire/base/arena.h"

/* Padded, with a NUL behind it. */
struct slice base64_encode(struct arena *arena, struct slice bytes);

/* Padding is optional, as in Java. The null slice if text is anything else. */
struct slice base64_decode(struct arena *arena, struct slice text);
