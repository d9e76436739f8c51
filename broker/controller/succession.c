#include "controller/succession.h"

#include <inttypes.h>

#include "zk/paths.h"

static void node_read(void *arg, const struct zk_result *result)
{
    struct succession *succession = arg;
    succession->exists = result->error != ZK_NO_NODE;
    succession->mzxid = result->error ? -1 : result->stat.mzxid;
    if (result->error || !slice_to_i64(result->data, &succession->since_zxid))
        succession->since_zxid = succession->mzxid;
}

static void ancestor_read(void *arg, const struct zk_result *result)
{
    struct succession *succession = arg;
    succession->has_ancestor = !result->error;
}

void succession_read(struct succession *succession, struct zk_scope *scope)
{
    zk_read(scope, ZK_EXISTS, ZK_ELIGIBLE, false, ancestor_read, succession);
    zk_read(scope, ZK_GET, ZK_SUCCESSION, false, node_read, succession);
}

struct zk_op succession_op(const struct succession *succession, int64_t epoch_mzxid,
                           struct arena *arena)
{
    struct zk_op op = {succession->exists ? ZK_SET : ZK_CREATE, ZK_SUCCESSION,
                       .version = ZK_ANY_VERSION};
    if (succession->mzxid == epoch_mzxid)
        op.data = arena_printf(arena, "%" PRId64, succession->since_zxid);
    else if (!succession->exists && succession->has_ancestor)
        op.data = SLICE("0");
    return op;
}

int64_t succession_since(const struct succession *succession, int64_t election_zxid)
{
    return succession->mzxid == election_zxid ? succession->since_zxid : election_zxid;
}
