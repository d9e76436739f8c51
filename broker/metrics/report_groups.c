/* A group's lag takes its offset from its coordinator and the partition's end from that one's
 * leader, so a rule in conf/alerts.yml works it out. */
#include "group/shard.h"
#include "metrics/report.h"

/* Clients decide how many offsets there are, and nothing is served while the page is written. */
enum {
    MOST_OFFSETS = 20000
};

static void report_offsets(struct page *page, const struct group *group)
{
    MAP_EACH (topic, &group->offsets.topics, struct topic_offsets) {
        MAP_EACH (slot, &topic->slots, struct offset_slot) {
            if (!slot->has_value || slot->value.offset < 0)
                continue;
            page_label(page, "group", group->id);
            page_label(page, "topic", topic->name);
            page_label_number(page, "partition", slot->partition);
            page_sample(page, slot->value.offset);
        }
    }
}

void report_groups(struct page *page, const struct groups *groups)
{
    size_t room = MOST_OFFSETS;
    int64_t coordinated = 0, unreported = 0;
    page_family(page, "odradek_group_committed_offset", "Where a group will go on reading.");
    MAP_EACH (shard, &groups->shards, struct shard) {
        if (shard->load)
            continue;
        LIST_EACH (group, &shard->groups, struct group, link) {
            coordinated++;
            if (group->offsets.count > room) {
                unreported++;
                continue;
            }
            room -= group->offsets.count;
            report_offsets(page, group);
        }
    }
    page_single(page, "odradek_groups", "Groups that this broker coordinates.", coordinated);
    page_single(page, "odradek_unreported_groups",
                "Those of them whose offsets did not fit on this page.", unreported);
}
