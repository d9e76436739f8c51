/* Every reader of znodes, each on the same input. What one accepts must outlast being written. */
#include "config/seal.h"
#include "integration-tests/fuzz/fuzz.h"
#include "zk/acl_nodes.h"
#include "zk/broker_node.h"
#include "zk/client_nodes.h"
#include "zk/cluster_nodes.h"
#include "zk/configs.h"
#include "zk/controller_nodes.h"
#include "zk/eligibility_nodes.h"
#include "zk/topic_nodes.h"

#define ROUND_TRIP(name)                                                                     \
    do {                                                                                     \
        struct name node;                                                                    \
        if (name##_decode(&arena, input, &node, &problem))                                   \
            INVARIANT(name##_decode(&arena, name##_encode(&arena, &node), &node, &problem)); \
    } while (0)

static void read_settings(struct arena *arena, struct slice input)
{
    struct problem problem;
    struct overrides first = {0};
    struct overrides second = {0};
    if (zk_config_decode(input, &first, &problem))
        INVARIANT(zk_config_decode(zk_config_encode(arena, &first), &second, &problem) &&
                  overrides_equal(&first, &second));
    overrides_free(&first);
    overrides_free(&second);

    const char *path = zk_config_change_decode(arena, input, &problem);
    if (path)
        zk_client_config_entity(arena, path, &(struct client_entity){0});
}

static void read_acls(struct arena *arena, struct slice input)
{
    struct problem problem;
    struct acl_entries first, second;
    if (zk_acls_decode(arena, input, &first, &problem))
        INVARIANT(zk_acls_decode(arena, zk_acls_encode(arena, first), &second, &problem) &&
                  first.count == second.count);

    struct acl_pattern pattern;
    for (int type = ACL_LITERAL; type <= ACL_PREFIXED; type++)
        if (zk_acl_change_decode(arena, type, input, &pattern, &problem))
            zk_acl_path(arena, &pattern);
}

static void run(struct slice input)
{
    struct arena arena = {0};
    struct problem problem;
    ROUND_TRIP(zk_broker_node);
    ROUND_TRIP(zk_topic_node);
    ROUND_TRIP(zk_state_node);
    ROUND_TRIP(zk_eligible_node);
    ROUND_TRIP(zk_log_ends_node);
    read_settings(&arena, input);
    read_acls(&arena, input);
    fuzz_touch(seal_open(&arena, input, "secret"));

    int32_t broker_id;
    struct zk_admin_list list;
    zk_cluster_id_decode(&arena, input, &problem);
    zk_registration_broker(arena_copy(&arena, input).data, &broker_id);
    zk_controller_decode(input, &broker_id, &problem);
    zk_log_dir_event_decode(input, &broker_id, &problem);
    zk_producer_block_decode(input, &(int64_t){0}, &problem);
    zk_admin_list_decode(&arena, input, false, &list, &problem);
    if (zk_admin_list_decode(&arena, input, true, &list, &problem))
        zk_reassignments_encode(&arena, list);
    arena_free(&arena);
}

FUZZ_TARGET("znodes", .run = run)
