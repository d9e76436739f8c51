/* Tells since when every controller has been ours. State thread only.
 *
 * Kafka's controller neither heeds nor updates what we keep under /odradek, so whatever was written
 * there before or during its term is void. Each of our elections writes /odradek/succession along
 * with /controller_epoch. If their mzxids differ, another has been elected since.
 *
 * The znode holds the zxid at which the unbroken line began, or no data if its last write began it.
 */
#pragma once
#include "zk/client.h"

struct succession {
    bool exists;
    int64_t mzxid;
    int64_t since_zxid;
    /* One of ours has held office, if only of a release that had no such znode and no JVM peers. */
    bool has_ancestor;
};

/* Complete by the time that a later read on this scope is. */
void succession_read(struct succession *succession, struct zk_scope *scope);

/* For the multi of an election, which checks that /controller_epoch still has that mzxid. */
struct zk_op succession_op(const struct succession *succession, int64_t epoch_mzxid,
                           struct arena *arena);

/* For the winner, once it has read again. */
int64_t succession_since(const struct succession *succession, int64_t election_zxid);
