#include "tools/cluster/quotas.h"

#include "config/quota_keys.h"
#include "tools/cluster/keeper.h"
#include "zk/client_nodes.h"
#include "zk/configs.h"

#define ADDRESS_CONFIGS "/config/ips"

typedef void review_cb(const char *path, const struct overrides *settings,
                       struct findings *findings);

static void review_address(const char *path, const struct overrides *settings,
                           struct findings *findings)
{
    VEC_EACH (entry, &settings->entries)
        findings_warn(findings,
                      "%s: %s is ignored, as this broker has no quotas on addresses. Use "
                      "max.connection.creation.rate and max.connections.per.ip instead.",
                      path, entry->name);
}

/* A user's znode may have those of its client ids below it. */
static void review_below(struct cli *cli, const struct znode *parent, review_cb *review,
                         struct findings *findings)
{
    struct znode *nodes = keeper_read_children(cli, parent);
    for (const struct znode *node = nodes; node < nodes + parent->child_count; node++) {
        struct overrides settings = {0};
        struct problem problem;
        if (!node->error && zk_config_decode(node->data, &settings, &problem))
            review(node->path, &settings, findings);
        overrides_free(&settings);
        review_below(cli, node, review, findings);
    }
}

void stored_quotas_review(struct cli *cli, struct findings *findings)
{
    struct znode roots[] = {
        {.path = ZK_USER_CONFIGS}, {.path = ZK_CLIENT_CONFIGS}, {.path = ADDRESS_CONFIGS}};
    keeper_read(cli, roots, COUNT_OF(roots));
    review_below(cli, &roots[0], quotas_review, findings);
    review_below(cli, &roots[1], quotas_review, findings);
    review_below(cli, &roots[2], review_address, findings);
}
