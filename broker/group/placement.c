#include "group/placement.h"

#include "cluster/metadata.h"
#include "group/java_text.h"

struct placement placement_of(const struct metadata *metadata, const char *topic_name,
                              struct slice key)
{
    const struct topic_metadata *topic = metadata_topic(metadata, slice_from(topic_name));
    if (!topic || !topic->partitions.count)
        return (struct placement){-1, NO_BROKER};
    int32_t index = java_partition_for(key, (int32_t)topic->partitions.count);
    const struct partition_metadata *partition = topic->partitions.items[index];
    return (struct placement){index, partition ? partition->leader : NO_BROKER};
}
