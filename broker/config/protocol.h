/* What each value of inter.broker.protocol.version has a broker write, as Kafka 3.9 reads it.
 *
 * Whatever has no column is the same from 2.8 to 3.9: ControlledShutdown, WriteTxnMarkers, the
 * znodes of brokers and topics, and the records of both internal topics. Kafka 3.9 does not go by
 * the setting for AlterPartition and AddPartitionsToTxn, so neither do we. */
#pragma once
#include "wire/base/slice.h"

struct protocol_level {
    const char *name;
    int16_t leader_and_isr;
    int16_t update_metadata;
    int16_t stop_replica;
    int16_t fetch;
    int16_t list_offsets;
    int16_t feature_node;
    bool controller_gives_producer_ids; /* Otherwise each broker takes them from ZooKeeper. */
    bool marks_recovery;                /* In the state znode, after an unclean election. */
    bool heeds_message_format;
};

enum {
    FIRST_FETCH_BY_TOPIC_ID = 13,
    FIRST_FETCH_WITH_BROKER_EPOCH = 15,
};

/* Takes a level such as 3.3-IV2, or a release such as 3.3 or 3.3.1 for its last level. NULL if it
 * is none that we speak. */
const struct protocol_level *protocol_find(struct slice text);

/* False if this message.format.version, which may be NULL, has Kafka write another format than 2.
 * Its replicas then keep no leader epochs, and could not tell where their logs part from ours. */
bool protocol_allows_format(const struct protocol_level *protocol, const char *release);

#define OLD_FORMAT_REFUSAL                                                                         \
    "asks for records without leader epochs, which this broker does not write. Set it to 2.8, or " \
    "raise inter.broker.protocol.version to 3.0"

static inline int16_t protocol_fetch_version(const struct protocol_level *protocol,
                                             bool has_topic_id)
{
    return has_topic_id ? protocol->fetch : FIRST_FETCH_BY_TOPIC_ID - 1;
}
