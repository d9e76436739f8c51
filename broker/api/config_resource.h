/* What a request about settings names: a topic, a broker, every broker, or a broker's logging. */
#pragma once
#include "api/request.h"
#include "config/describe.h"
#include "config/edit.h"

struct config_resource {
    int8_t type;
    struct slice name;
    const char *path;        /* Its znode; NULL for logging, which is not stored. */
    enum config_layer layer; /* Of RESOURCE_BROKER. */
};

/* Comes first, so that a refusal tells nothing of what exists. */
enum kafka_error config_resource_authorize(const struct request *request,
                                           const struct config_resource *resource,
                                           enum acl_operation operation, struct problem *problem);

/* Checks type and name, and fills in the rest from the request's arena. */
enum kafka_error config_resource_find(struct request *request, struct config_resource *resource,
                                      struct problem *problem);

/* The same for equal resources, as a map key. */
struct slice config_resource_key(struct request *request, const struct config_resource *resource);

/* Kafka has a logger for each class. Here there is only the root, whose level is the broker's. */
#define ROOT_LOGGER "root"
const char *logger_level(const struct os *os);
enum kafka_error logger_edit(struct broker *broker, struct config_edits edits, bool validate_only,
                             struct problem *problem);
