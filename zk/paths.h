/* The fixed paths of a cluster's znodes, below its chroot. All are Kafka's but for /odradek. */
#pragma once

#define ZK_BROKER_IDS "/brokers/ids"
#define ZK_BROKER_ID_SEQUENCE "/brokers/seqid"
#define ZK_TOPICS "/brokers/topics"
#define ZK_CLUSTER_ID "/cluster/id"
#define ZK_CONTROLLER "/controller"
#define ZK_CONTROLLER_EPOCH "/controller_epoch"
#define ZK_FEATURES "/feature"
#define ZK_PRODUCER_ID_BLOCK "/latest_producer_id_block"
#define ZK_CONSUMERS "/consumers"

#define ZK_DELETE_TOPICS "/admin/delete_topics"
#define ZK_REASSIGN_PARTITIONS "/admin/reassign_partitions"
#define ZK_PREFERRED_ELECTION "/admin/preferred_replica_election"

#define ZK_ISR_CHANGES "/isr_change_notification"
#define ZK_LOG_DIR_EVENTS "/log_dir_event_notification"

/* Only Kafka writes these. */
#define ZK_MIGRATION "/migration"
#define ZK_DELEGATION_TOKENS "/delegation_token/tokens"

#define ZK_ODRADEK "/odradek"
/* An ephemeral ID-SEQUENCE for each registration of an Odradek broker, made in the same multi and
 * with the same data and its protocol version. It gives that one registration a name, by which a
 * crashed broker's is removed. A JVM broker makes none. */
#define ZK_REGISTRATIONS "/odradek/registrations"
/* controller/succession.h describes this. */
#define ZK_SUCCESSION "/odradek/succession"
/* zk/eligibility_nodes.h describes these. */
#define ZK_UNCLEAN_STARTS "/odradek/unclean_starts"
#define ZK_ELIGIBLE "/odradek/eligible"
#define ZK_LOG_ENDS "/odradek/log_ends"
