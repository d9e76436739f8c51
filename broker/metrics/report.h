/* Reads a broker's metrics out of its parts, which keep only the counters that cannot be read off
 * their state. docs/monitoring.md lists the metrics. State thread only. */
#pragma once
#include "broker.h"
#include "metrics/page.h"

void report_broker(struct page *page, const struct broker *broker);

/* Parts of the above. */
void report_partitions(struct page *page, const struct broker *broker);
void report_groups(struct page *page, const struct groups *groups);
void report_quotas(struct page *page, const struct quotas *quotas);
void report_limits(struct page *page, const struct broker *broker);
