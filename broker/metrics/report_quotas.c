#include "auth/quotas.h"
#include "metrics/report.h"
#include "zk/configs.h"

static struct slice shown(struct slice name)
{
    return name.data && !name.len ? SLICE(ZK_DEFAULT_ENTITY) : name;
}

void report_quotas(struct page *page, const struct quotas *quotas)
{
    page_family(page, "odradek_quota_throttle_seconds_total",
                "How long connections were made to pause, for each quota that is set.");
    MAP_EACH (entity, &quotas->entities, struct quota_entity) {
        for (enum quota_kind kind = 0; kind < QUOTA_KINDS; kind++) {
            if (entity->limits[kind] == 0)
                continue;
            page_label(page, "quota", slice_from(quota_key(kind)));
            page_label(page, "user", shown(entity->names.user));
            page_label(page, "client_id", shown(entity->names.client_id));
            page_sample_seconds(page, entity->throttled_ms[kind] * 1000);
        }
    }
}
