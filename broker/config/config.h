/* One broker's settings. Each field is the setting of the same name, which docs/settings.md
 * describes. Numbers and flags of dynamic settings change in place while the broker runs, so read
 * them where they are used. Strings and lists never change. */
#pragma once
#include "config/findings.h"
#include "config/properties.h"
#include "config/protocol.h"
#include "config/topic_config.h"
#include "os/os.h"
#include "wire/sasl/mechanism.h"

struct listener_config {
    const char *name;              /* In upper case. */
    const char *security_protocol; /* PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL. */
    bool uses_tls;
    bool uses_sasl;
    const char *host; /* Without brackets. Empty for every interface. */
    int32_t port;     /* 0 lets the kernel choose. */
    /* NULL if the listener is not advertised. Empty for os_host_name(). */
    const char *advertised_host;
    int32_t advertised_port; /* 0 for the port that was bound. */
};

struct broker_config {
    int32_t broker_id; /* -1 until start-up has read or generated one. */
    bool broker_id_generation_enable;
    int32_t reserved_broker_max_id;
    const char *broker_rack;               /* NULL if it has none. */
    const struct protocol_level *protocol; /* From inter.broker.protocol.version. */
    enum note_level odradek_log_level;
    int32_t odradek_io_threads; /* -1 leaves it to the machine. */
    const char *metrics_host;   /* From odradek.metrics.listener; NULL if there is none. */
    int32_t metrics_port;

    VEC(struct listener_config) listeners;
    const char *inter_broker_listener_name; /* Always names an advertised listener. */
    int32_t socket_request_max_bytes;
    int32_t socket_listen_backlog_size;
    int32_t socket_send_buffer_bytes;    /* -1, also when not set, leaves it to the kernel. */
    int32_t socket_receive_buffer_bytes; /* Likewise. */
    int64_t socket_connection_setup_timeout_ms;
    int64_t connections_max_idle_ms; /* Negative for never. */
    int32_t max_connections;
    int32_t max_connections_per_ip;
    int32_t max_connection_creation_rate;
    int32_t sasl_server_max_receive_size;
    int64_t odradek_login_timeout_ms;
    /* config/budget.h reads these four. */
    int64_t queued_max_request_bytes;
    int64_t odradek_memory_budget_bytes;
    int64_t available_memory_bytes; /* No setting: 0 unless the world tells it. */
    int32_t odradek_max_partitions;
    int32_t request_timeout_ms;
    bool ssl_allow_dn_changes;
    bool ssl_allow_san_changes;

    struct sasl_identity own_login; /* If the inter-broker listener uses SASL. */
    int32_t connection_failed_authentication_delay_ms;

    bool uses_acls;          /* From authorizer.class.name. */
    const char *super_users; /* NULL if there are none. */
    bool allow_everyone_if_no_acl_found;
    int32_t quota_window_num;
    int32_t quota_window_size_seconds;

    const char *zookeeper_servers; /* host:port,host:port; every one has its port. */
    const char *zookeeper_chroot;  /* Empty, or like /kafka. */
    int32_t zookeeper_session_timeout_ms;
    const char *const *zookeeper_logins; /* NULL, or ending in NULL. */
    bool zookeeper_set_acl;

    bool auto_create_topics_enable;
    bool delete_topic_enable;
    int32_t num_partitions;
    int32_t default_replication_factor;
    /* What log.*, message.max.bytes, min.insync.replicas and the like come to. */
    struct topic_config topic_defaults;

    bool odradek_controller_eligible;
    bool auto_leader_rebalance_enable;
    int64_t leader_imbalance_check_interval_seconds;
    int32_t leader_imbalance_per_broker_percentage;
    int32_t controller_socket_timeout_ms;
    bool controlled_shutdown_enable;
    int32_t controlled_shutdown_max_retries;
    int64_t controlled_shutdown_retry_backoff_ms;

    int64_t replica_lag_time_max_ms;
    int32_t replica_fetch_min_bytes;
    int32_t replica_fetch_max_bytes;
    int32_t replica_fetch_response_max_bytes;
    int32_t replica_fetch_wait_max_ms;
    int32_t replica_fetch_backoff_ms;
    int32_t replica_socket_timeout_ms;
    int64_t replica_high_watermark_checkpoint_interval_ms;
    bool rack_aware_replica_selector; /* From replica.selector.class. */
    int32_t fetch_max_bytes;
    int32_t max_incremental_fetch_session_cache_slots;
    /* Bytes per second; INT64_MAX for no limit. */
    int64_t leader_replication_throttled_rate;
    int64_t follower_replication_throttled_rate;
    int64_t replica_alter_log_dirs_io_max_bytes_per_second;

    VEC(const char *) log_dirs; /* Distinct, without a slash at the end. Never empty. */
    int64_t log_retention_check_interval_ms;
    int32_t log_flush_offset_checkpoint_interval_ms;
    int32_t log_flush_start_offset_checkpoint_interval_ms;
    bool log_cleaner_enable;
    int64_t log_cleaner_backoff_ms;
    int64_t log_cleaner_dedupe_buffer_size;
    double log_cleaner_io_max_bytes_per_second;
    int32_t producer_id_expiration_ms;
    int32_t producer_id_expiration_check_interval_ms;

    int32_t group_initial_rebalance_delay_ms;
    int32_t group_min_session_timeout_ms;
    int32_t group_max_session_timeout_ms;
    int32_t group_max_size;
    int32_t offset_metadata_max_bytes;
    int32_t offsets_commit_timeout_ms;
    int32_t offsets_load_buffer_size;
    int32_t offsets_retention_minutes;
    int64_t offsets_retention_check_interval_ms;
    int32_t offsets_topic_num_partitions;
    int32_t offsets_topic_replication_factor;
    int32_t offsets_topic_segment_bytes;

    int32_t transaction_max_timeout_ms;
    int32_t transaction_abort_timed_out_transaction_cleanup_interval_ms;
    int32_t transactional_id_expiration_ms;
    int32_t transaction_remove_expired_transaction_cleanup_interval_ms;
    bool transaction_partition_verification_enable;
    int32_t transaction_state_log_load_buffer_size;
    int32_t transaction_state_log_num_partitions;
    int32_t transaction_state_log_replication_factor;
    int32_t transaction_state_log_min_isr;
    int32_t transaction_state_log_segment_bytes;

    struct config_state *state; /* The texts behind the fields. */
};

/* Later sources win: the file, then the environment, then the overrides. Only text is required. */
struct config_input {
    const char *file_name; /* For messages. */
    struct slice text;
    const char *const *environment; /* NAME=value, ending in NULL, like environ. */
    const char *const *overrides;   /* key=value */
    size_t override_count;
    /* For the JAAS file. The caller frees text either way. */
    bool (*read_file)(const char *path, struct buf *text, struct problem *problem);
};

/* Does no I/O of its own and keeps no pointer into input. Returns NULL if a setting is wrong. */
struct broker_config *config_load(const struct config_input *input, struct problem *problem);

/* As config_load(), but sorts every setting into findings, and goes on past one that blocks. If one
 * does, only broker_id, log_dirs and zookeeper_* may be used, and the last two may be empty. */
struct broker_config *config_review(const struct config_input *input, struct findings *findings);

/* Writes what loading had to remark, such as unknown keys, to the broker's notes. */
void config_note_remarks(const struct broker_config *config, struct os *os);

/* NULL if there is none of that name. */
const struct listener_config *config_listener(const struct broker_config *config, const char *name);

/* Accepts NULL. */
void config_free(struct broker_config *config);
