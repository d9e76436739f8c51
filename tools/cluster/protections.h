/* Which of our protections beyond Kafka's hold in a cluster that may have JVM brokers. The rules
 * are those of docs/mixed-clusters.md. */
#pragma once
#include "tools/cluster/picture.h"

/* A row for each, with its name, a state of on, partly or off, and why if it is not on. Empty if
 * the kind of a broker is not known, or none is up. */
json_t *protections_json(const struct picture *picture, struct arena *arena);
