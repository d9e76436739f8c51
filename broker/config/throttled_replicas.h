/* The text of a list of throttled replicas: empty, "*", or partition:broker pairs. */
#pragma once
#include "config/topic_config.h"

bool throttled_replicas_valid(struct slice text);

/* text must be valid. */
struct throttled_replicas throttled_replicas_parse(struct slice text, struct arena *arena);
