/* Fetches every partition that one leader has for this broker, over one connection and one
 * incremental session, so that a request names only the partitions that changed.
 * State thread only. */
#pragma once
#include "replica/partition.h"

/* Finds or makes the fetcher for the partition's leader. A fetcher without partitions goes away. */
void fetcher_add(struct partition *partition);
void fetcher_remove(struct partition *partition);

/* Its offsets have changed, or whether it is being truncated. */
void fetcher_refresh(struct partition *partition);
/* It has queued batches. The next request waits for them, briefly, so that it can report them. */
void fetcher_await_write(struct partition *partition);
void fetcher_pause(struct partition *partition, int64_t pause_ms);
/* Stops fetching it, asks the leader, and calls following_on_probed(). */
void fetcher_probe(struct partition *partition, enum probe probe);

/* Says where a leader is. Its fetchers wait until they know. */
void fetchers_locate(struct replicas *replicas, int32_t leader_id, const char *host, int32_t port);

/* They must have no partitions. */
void fetchers_free(struct replicas *replicas);
