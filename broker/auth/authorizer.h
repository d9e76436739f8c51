/* Decides who may do what, as Kafka's AclAuthorizer does, and keeps account of what it denies.
 * State thread only. */
#pragma once
#include "auth/acl_writer.h"

struct broker_config;

struct authorizer {
    struct acl_store *store;
    struct acl_writer *writer;
    const struct acl_index *acls;
    int64_t denials[ACL_RESOURCE_LIMIT];

    /* The rest is its own. */
    struct os *os;
    const struct broker_config *config;
    struct map super_users;
    struct map noted_denials; /* Since the timer started. */
    struct timer forget_denials;
};

/* It must be asked nothing until loaded has run, which is never inside this call. */
struct authorizer *authorizer_start(struct os *os, struct zk_client *zk,
                                    const struct broker_config *config, os_cb *loaded, void *arg);

/* Ends the requests that wait for ZooKeeper. It still answers those under way. */
void authorizer_stop(struct authorizer *authorizer);

/* Once it is stopped, and no request is left. Accepts NULL. */
void authorizer_free(struct authorizer *authorizer);

/* A request's sender. It goes with the request to whichever part serves it. */
struct asker {
    struct authorizer *authorizer; /* NULL if ACLs are off, and everything is allowed. */
    struct acl_subject subject;
    const char *api_name;
};

/* All that the asker may do to the resource, of what applies to it. Denies nothing. */
int32_t asker_operations(const struct asker *asker, enum acl_resource resource, struct slice name);

/* For where a no is not a refusal: it leaves something off a list, or another right may do. */
static inline bool asker_could(const struct asker *asker, enum acl_operation operation,
                               enum acl_resource resource, struct slice name)
{
    return !asker->authorizer || asker_operations(asker, resource, name) & ACL_BIT(operation);
}

/* Whether some resource of the kind, existing or not, is open to the operation. */
bool asker_could_on_some(const struct asker *asker, enum acl_operation operation,
                         enum acl_resource resource);

void asker_note_denial(const struct asker *asker, enum acl_operation operation,
                       enum acl_resource resource, struct slice name);

/* A no is logged and counted. */
static inline bool asker_may(const struct asker *asker, enum acl_operation operation,
                             enum acl_resource resource, struct slice name)
{
    if (asker_could(asker, operation, resource, name))
        return true;
    asker_note_denial(asker, operation, resource, name);
    return false;
}

/* As asker_may(), but gives Kafka's error for a no. */
static inline enum kafka_error asker_need(const struct asker *asker, enum acl_operation operation,
                                          enum acl_resource resource, struct slice name)
{
    if (asker_may(asker, operation, resource, name))
        return KAFKA_NONE;
    return resource == ACL_TOPIC              ? KAFKA_TOPIC_AUTHORIZATION_FAILED
           : resource == ACL_GROUP            ? KAFKA_GROUP_AUTHORIZATION_FAILED
           : resource == ACL_TRANSACTIONAL_ID ? KAFKA_TRANSACTIONAL_ID_AUTHORIZATION_FAILED
                                              : KAFKA_CLUSTER_AUTHORIZATION_FAILED;
}

static inline bool asker_could_on_cluster(const struct asker *asker, enum acl_operation operation)
{
    return asker_could(asker, operation, ACL_CLUSTER, SLICE(ACL_CLUSTER_NAME));
}

static inline bool asker_may_create_topic(const struct asker *asker, struct slice name)
{
    return asker_could_on_cluster(asker, ACL_CREATE) ||
           asker_may(asker, ACL_CREATE, ACL_TOPIC, name);
}

/* What a refusal says. It must not depend on whether the resource exists. */
#define ACL_DENIED_TEXT "No ACL allows this. The broker's log names the right that is missing."
