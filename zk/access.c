#include "zk/access.h"

#include "zk/client_nodes.h"
#include "zk/configs.h"

enum zk_protection zk_protection_of(const char *path)
{
    static const char *const secret_trees[] = {ZK_USER_CONFIGS, ZK_BROKER_CONFIGS,
                                               "/delegation_token"};
    for (size_t i = 0; i < COUNT_OF(secret_trees); i++) {
        if (slice_starts_with(slice_from(path), slice_from(secret_trees[i])))
            return ZK_PRIVATE;
    }
    return ZK_READABLE;
}

bool zk_is_clusters_tree(const char *name)
{
    struct slice trees = SLICE(
        "admin brokers cluster config consumers controller controller_epoch delegation_token "
        "feature isr_change_notification kafka-acl kafka-acl-changes kafka-acl-extended "
        "kafka-acl-extended-changes latest_producer_id_block log_dir_event_notification odradek");
    for (struct slice tree; slice_split(&trees, ' ', &tree);) {
        if (slice_is(tree, name))
            return true;
    }
    return false;
}
