/* Kafka's settings for what this broker does not have, or does in another way. */
#include "config/rows.h"

#define FOREIGN(how, why, key, kafka_type, text, ...)                        \
    {                                                                        \
        .support = (how), .doc = (why), .name = (key), .type = (kafka_type), \
        .default_text = (text), __VA_ARGS__                                  \
    }
#define REFUSED(why, key, type, ...) \
    FOREIGN(SETTING_UNSUPPORTED, why, key, SETTING_##type, __VA_ARGS__)
#define INERT(why, key, type, ...) FOREIGN(SETTING_NO_EFFECT, why, key, SETTING_##type, __VA_ARGS__)
#define DYNAMIC .dynamic = true
#define PER_LISTENER .per_listener = true
#define UNLISTED .unlisted = true

static const char no_plugins[] = "Java plug-ins cannot be loaded.";
static const char few_mechanisms[] = "This broker has neither Kerberos nor OAuth.";
static const char no_tokens[] = "This broker has no delegation tokens.";
static const char plain_zookeeper[] = "Apache's C client reaches ZooKeeper without TLS.";
static const char openssl[] = "TLS is the work of OpenSSL, not of a Java provider.";
static const char one_zookeeper[] = "ACLs are kept where zookeeper.connect says.";
static const char no_kraft[] = "This broker runs in ZooKeeper mode only.";
static const char classic_groups[] = "Groups use the classic protocol only.";
static const char no_tiers[] = "This broker has no tiered storage.";
static const char no_quotas[] = "This broker has no quota on making or deleting partitions.";
static const char one_plane[] = "The controller uses the inter-broker listener.";
static const char plain_commits[] =
    "Commits are stored uncompressed, and wait for every in-sync replica.";
static const char stable_only[] = "Only released versions of the protocol are served.";
static const char own_threads[] = "The broker sizes its own threads and queues.";
static const char jvm_tuning[] = "It tunes a part of Kafka that has no counterpart here.";
static const char patient_start[] = "The broker waits for ZooKeeper for as long as it takes.";
static const char pinned_files[] =
    "A deleted segment stays readable until its last reader is done.";
static const char growing_files[] = "Segments grow as they are written.";
static const char one_format[] =
    "New records are always stored in format 2, as by Kafka since 3.0.";
static const char no_jmx[] = "This broker has no JMX or client telemetry.";

static bool is_version(struct slice text)
{
    struct slice major;
    int32_t number;
    return slice_split(&text, '.', &major) && slice_to_i32(major, &number) && number >= 0 &&
           number <= 4 && text.len > 0 && text.data[0] >= '0' && text.data[0] <= '9';
}

static const struct setting refused[] = {
    REFUSED(no_plugins, "alter.config.policy.class.name", CLASS, NULL),
    REFUSED(no_plugins, "client.quota.callback.class", CLASS, NULL),
    REFUSED(no_plugins, "config.providers", LIST, NULL, UNLISTED),
    REFUSED(no_plugins, "create.topic.policy.class.name", CLASS, NULL),
    REFUSED(no_plugins, "kafka.metrics.reporters", LIST, ""),
    REFUSED(no_plugins, "metric.reporters", LIST, "", DYNAMIC),
    REFUSED(no_plugins, "principal.builder.class", CLASS,
            "org.apache.kafka.common.security.authenticator.DefaultKafkaPrincipalBuilder", DYNAMIC,
            PER_LISTENER),
    REFUSED(no_plugins, "sasl.client.callback.handler.class", CLASS, NULL, PER_LISTENER),
    REFUSED(no_plugins, "sasl.login.callback.handler.class", CLASS, NULL, PER_LISTENER),
    REFUSED(no_plugins, "sasl.login.class", CLASS, NULL, PER_LISTENER),
    REFUSED(no_plugins, "sasl.server.callback.handler.class", CLASS, NULL, PER_LISTENER),
    REFUSED(no_plugins, "security.providers", STRING, NULL),
    REFUSED(no_plugins, "ssl.engine.factory.class", CLASS, NULL, DYNAMIC, PER_LISTENER),
    REFUSED(one_zookeeper, "authorizer.zookeeper.url", STRING, NULL, UNLISTED),
    REFUSED(no_tokens, "delegation.token.master.key", PASSWORD, NULL),
    REFUSED(no_tokens, "delegation.token.secret.key", PASSWORD, NULL),
    REFUSED(plain_zookeeper, "zookeeper.ssl.client.enable", BOOLEAN, "false"),
    REFUSED(no_kraft, "controller.listener.names", STRING, NULL),
    REFUSED(no_kraft, "controller.quorum.bootstrap.servers", LIST, ""),
    REFUSED(no_kraft, "controller.quorum.voters", LIST, ""),
    REFUSED(no_kraft, "process.roles", LIST, ""),
    REFUSED(no_kraft, "zookeeper.metadata.migration.enable", BOOLEAN, "false"),
    REFUSED(classic_groups, "group.coordinator.new.enable", BOOLEAN, "false", UNLISTED),
    REFUSED(classic_groups, "group.coordinator.rebalance.protocols", LIST, "classic"),
    REFUSED(classic_groups, "group.share.enable", BOOLEAN, "false", UNLISTED),
    REFUSED(no_tiers, "remote.log.storage.system.enable", BOOLEAN, "false"),
    REFUSED(no_tiers, NULL, BOOLEAN, "false", .topic_name = "remote.storage.enable"),
    REFUSED(one_plane, "control.plane.listener.name", STRING, NULL),
    REFUSED(plain_commits, "offsets.commit.required.acks", SHORT, "-1"),
    REFUSED(plain_commits, "offsets.topic.compression.codec", INT, "0"),
    REFUSED(stable_only, "unstable.api.versions.enable", BOOLEAN, "false", UNLISTED),
    REFUSED(stable_only, "unstable.feature.versions.enable", BOOLEAN, "false", UNLISTED),
};

static const struct setting inert[] = {
    INERT(own_threads, "background.threads", INT, "10", AT_LEAST(1), DYNAMIC),
    INERT(own_threads, "log.cleaner.threads", INT, "1", DYNAMIC),
    INERT(own_threads, "num.io.threads", INT, "8", AT_LEAST(1), DYNAMIC),
    INERT(own_threads, "num.network.threads", INT, "3", AT_LEAST(1), DYNAMIC, PER_LISTENER),
    INERT(own_threads, "num.recovery.threads.per.data.dir", INT, "1", AT_LEAST(1), DYNAMIC),
    INERT(own_threads, "num.replica.alter.log.dirs.threads", INT, NULL, AT_LEAST(1)),
    INERT(own_threads, "num.replica.fetchers", INT, "1", AT_LEAST(1), DYNAMIC),
    INERT(own_threads, "queued.max.requests", INT, "500"),
    INERT(jvm_tuning, "alter.log.dirs.replication.quota.window.num", INT, "11"),
    INERT(jvm_tuning, "alter.log.dirs.replication.quota.window.size.seconds", INT, "1"),
    INERT(jvm_tuning, "delete.records.purgatory.purge.interval.requests", INT, "1"),
    INERT(jvm_tuning, "fetch.purgatory.purge.interval.requests", INT, "1000"),
    INERT(jvm_tuning, "log.cleaner.io.buffer.load.factor", DOUBLE, "0.9", DYNAMIC),
    INERT(jvm_tuning, "log.cleaner.io.buffer.size", INT, "524288", DYNAMIC),
    INERT(jvm_tuning, "log.initial.task.delay.ms", LONG, "30000", UNLISTED),
    INERT(jvm_tuning, "producer.purgatory.purge.interval.requests", INT, "1000"),
    INERT(jvm_tuning, "replica.socket.receive.buffer.bytes", INT, "65536"),
    INERT(jvm_tuning, "replication.quota.window.num", INT, "11"),
    INERT(jvm_tuning, "replication.quota.window.size.seconds", INT, "1"),
    INERT(jvm_tuning, "socket.connection.setup.timeout.max.ms", LONG, "30000"),
    INERT(jvm_tuning, "zookeeper.clientCnxnSocket", STRING, NULL),
    INERT(jvm_tuning, "zookeeper.max.in.flight.requests", INT, "10"),
    INERT(patient_start, "zookeeper.connection.timeout.ms", INT, NULL),
    INERT(pinned_files, "log.segment.delete.delay.ms", LONG, "60000",
          .topic_name = "file.delete.delay.ms", AT_LEAST(0), DYNAMIC),
    INERT(growing_files, "log.preallocate", BOOLEAN, "false", .topic_name = "preallocate", DYNAMIC),
    INERT(one_format, "log.message.format.version", STRING, "3.0-IV1",
          .topic_name = "message.format.version", .accepts = is_version,
          .allowed = "a Kafka version, such as 3.0"),
    INERT(no_jmx, "auto.include.jmx.reporter", BOOLEAN, "true"),
    INERT(no_jmx, "kafka.metrics.polling.interval.secs", INT, "10"),
    INERT(no_jmx, "metrics.num.samples", INT, "2"),
    INERT(no_jmx, "metrics.recording.level", STRING, "INFO"),
    INERT(no_jmx, "metrics.sample.window.ms", LONG, "30000"),
    INERT(no_jmx, "telemetry.max.bytes", INT, "1048576"),
    INERT(no_quotas, "controller.quota.window.num", INT, "11"),
    INERT(no_quotas, "controller.quota.window.size.seconds", INT, "1"),
    INERT(classic_groups, "group.consumer.assignors", LIST,
          "org.apache.kafka.coordinator.group.assignor.UniformAssignor,org.apache.kafka."
          "coordinator.group.assignor.RangeAssignor"),
    INERT(classic_groups, "group.consumer.heartbeat.interval.ms", INT, "5000"),
    INERT(classic_groups, "group.consumer.max.heartbeat.interval.ms", INT, "15000"),
    INERT(classic_groups, "group.consumer.max.session.timeout.ms", INT, "60000"),
    INERT(classic_groups, "group.consumer.max.size", INT, INT_LIMIT),
    INERT(classic_groups, "group.consumer.migration.policy", STRING, "disabled", UNLISTED),
    INERT(classic_groups, "group.consumer.min.heartbeat.interval.ms", INT, "5000"),
    INERT(classic_groups, "group.consumer.min.session.timeout.ms", INT, "45000"),
    INERT(classic_groups, "group.consumer.session.timeout.ms", INT, "45000"),
    INERT(classic_groups, "group.coordinator.append.linger.ms", INT, "10"),
    INERT(classic_groups, "group.coordinator.threads", INT, "1", AT_LEAST(1)),
    INERT(classic_groups, "group.share.delivery.count.limit", INT, "5"),
    INERT(classic_groups, "group.share.heartbeat.interval.ms", INT, "5000"),
    INERT(classic_groups, "group.share.max.groups", SHORT, "10"),
    INERT(classic_groups, "group.share.max.heartbeat.interval.ms", INT, "15000"),
    INERT(classic_groups, "group.share.max.record.lock.duration.ms", INT, "60000"),
    INERT(classic_groups, "group.share.max.session.timeout.ms", INT, "60000"),
    INERT(classic_groups, "group.share.max.size", SHORT, "200"),
    INERT(classic_groups, "group.share.min.heartbeat.interval.ms", INT, "5000"),
    INERT(classic_groups, "group.share.min.record.lock.duration.ms", INT, "15000"),
    INERT(classic_groups, "group.share.min.session.timeout.ms", INT, "45000"),
    INERT(classic_groups, "group.share.partition.max.record.locks", INT, "200"),
    INERT(classic_groups, "group.share.record.lock.duration.ms", INT, "30000"),
    INERT(classic_groups, "group.share.session.timeout.ms", INT, "45000"),
    INERT(no_tiers, "log.local.retention.bytes", LONG, "-2", .topic_name = "local.retention.bytes",
          AT_LEAST(-2), DYNAMIC),
    INERT(no_tiers, "log.local.retention.ms", LONG, "-2", .topic_name = "local.retention.ms",
          AT_LEAST(-2), DYNAMIC),
    INERT(no_tiers, "remote.fetch.max.wait.ms", INT, "500", DYNAMIC),
    INERT(no_tiers, "remote.log.index.file.cache.total.size.bytes", LONG, "1073741824", DYNAMIC),
    INERT(no_tiers, "remote.log.manager.copier.thread.pool.size", INT, "-1"),
    INERT(no_tiers, "remote.log.manager.copy.max.bytes.per.second", LONG, LONG_LIMIT, DYNAMIC),
    INERT(no_tiers, "remote.log.manager.copy.quota.window.num", INT, "11"),
    INERT(no_tiers, "remote.log.manager.copy.quota.window.size.seconds", INT, "1"),
    INERT(no_tiers, "remote.log.manager.expiration.thread.pool.size", INT, "-1"),
    INERT(no_tiers, "remote.log.manager.fetch.max.bytes.per.second", LONG, LONG_LIMIT, DYNAMIC),
    INERT(no_tiers, "remote.log.manager.fetch.quota.window.num", INT, "11"),
    INERT(no_tiers, "remote.log.manager.fetch.quota.window.size.seconds", INT, "1"),
    INERT(no_tiers, "remote.log.manager.task.interval.ms", LONG, "30000"),
    INERT(no_tiers, "remote.log.manager.task.retry.backoff.max.ms", LONG, "30000", UNLISTED),
    INERT(no_tiers, "remote.log.manager.task.retry.backoff.ms", LONG, "500", UNLISTED),
    INERT(no_tiers, "remote.log.manager.task.retry.jitter", DOUBLE, "0.2", UNLISTED),
    INERT(no_tiers, "remote.log.manager.thread.pool.size", INT, "10"),
    INERT(no_tiers, "remote.log.metadata.custom.metadata.max.bytes", INT, "128"),
    INERT(no_tiers, "remote.log.metadata.manager.class.name", STRING,
          "org.apache.kafka.server.log.remote.metadata.storage.TopicBasedRemoteLogMetadataManager"),
    INERT(no_tiers, "remote.log.metadata.manager.class.path", STRING, NULL),
    INERT(no_tiers, "remote.log.metadata.manager.impl.prefix", STRING, "rlmm.config."),
    INERT(no_tiers, "remote.log.metadata.manager.listener.name", STRING, NULL),
    INERT(no_tiers, "remote.log.reader.max.pending.tasks", INT, "100"),
    INERT(no_tiers, "remote.log.reader.threads", INT, "10", AT_LEAST(1)),
    INERT(no_tiers, "remote.log.storage.manager.class.name", STRING, NULL),
    INERT(no_tiers, "remote.log.storage.manager.class.path", STRING, NULL),
    INERT(no_tiers, "remote.log.storage.manager.impl.prefix", STRING, "rsm.config."),
    INERT(no_tiers, NULL, BOOLEAN, "false", .topic_name = "remote.log.copy.disable"),
    INERT(no_tiers, NULL, BOOLEAN, "false", .topic_name = "remote.log.delete.on.disable"),
    INERT(no_kraft, "alter.config.policy.kraft.compatibility.enable", BOOLEAN, "false"),
    INERT(no_kraft, "broker.heartbeat.interval.ms", INT, "2000"),
    INERT(no_kraft, "broker.session.timeout.ms", INT, "9000"),
    INERT(no_kraft, "controller.quorum.append.linger.ms", INT, "25"),
    INERT(no_kraft, "controller.quorum.election.backoff.max.ms", INT, "1000"),
    INERT(no_kraft, "controller.quorum.election.timeout.ms", INT, "1000"),
    INERT(no_kraft, "controller.quorum.fetch.timeout.ms", INT, "2000"),
    INERT(no_kraft, "controller.quorum.request.timeout.ms", INT, "2000"),
    INERT(no_kraft, "controller.quorum.retry.backoff.ms", INT, "20"),
    INERT(no_kraft, "early.start.listeners", STRING, NULL),
    INERT(no_kraft, "eligible.leader.replicas.enable", BOOLEAN, "false"),
    INERT(no_kraft, "initial.broker.registration.timeout.ms", INT, "60000"),
    INERT(no_kraft, "log.dir.failure.timeout.ms", LONG, "30000"),
    INERT(no_kraft, "max.request.partition.size.limit", INT, "2000"),
    INERT(no_kraft, "metadata.log.dir", STRING, NULL),
    INERT(no_kraft, "metadata.log.max.record.bytes.between.snapshots", LONG, "20971520"),
    INERT(no_kraft, "metadata.log.max.snapshot.interval.ms", LONG, "3600000"),
    INERT(no_kraft, "metadata.log.segment.bytes", INT, "1073741824"),
    INERT(no_kraft, "metadata.log.segment.min.bytes", INT, "8388608", UNLISTED),
    INERT(no_kraft, "metadata.log.segment.ms", LONG, "604800000"),
    INERT(no_kraft, "metadata.max.idle.interval.ms", INT, "500"),
    INERT(no_kraft, "metadata.max.retention.bytes", LONG, "104857600"),
    INERT(no_kraft, "metadata.max.retention.ms", LONG, "604800000"),
    INERT(no_kraft, "server.max.startup.time.ms", LONG, LONG_LIMIT, UNLISTED),
    INERT(no_kraft, "unclean.leader.election.interval.ms", LONG, "300000", UNLISTED),
    INERT(no_kraft, "zookeeper.metadata.migration.min.batch.size", INT, "200", UNLISTED),
    INERT(no_tokens, "delegation.token.expiry.check.interval.ms", LONG, "3600000"),
    INERT(no_tokens, "delegation.token.expiry.time.ms", LONG, "86400000"),
    INERT(no_tokens, "delegation.token.max.lifetime.ms", LONG, "604800000"),
    INERT(few_mechanisms, "sasl.kerberos.kinit.cmd", STRING, "/usr/bin/kinit", DYNAMIC),
    INERT(few_mechanisms, "sasl.kerberos.min.time.before.relogin", LONG, "60000", DYNAMIC),
    INERT(few_mechanisms, "sasl.kerberos.principal.to.local.rules", LIST, "DEFAULT", DYNAMIC),
    INERT(few_mechanisms, "sasl.kerberos.service.name", STRING, NULL, DYNAMIC),
    INERT(few_mechanisms, "sasl.kerberos.ticket.renew.jitter", DOUBLE, "0.05", DYNAMIC),
    INERT(few_mechanisms, "sasl.kerberos.ticket.renew.window.factor", DOUBLE, "0.8", DYNAMIC),
    INERT(few_mechanisms, "sasl.login.connect.timeout.ms", INT, NULL),
    INERT(few_mechanisms, "sasl.login.read.timeout.ms", INT, NULL),
    INERT(few_mechanisms, "sasl.login.refresh.buffer.seconds", SHORT, "300", DYNAMIC),
    INERT(few_mechanisms, "sasl.login.refresh.min.period.seconds", SHORT, "60", DYNAMIC),
    INERT(few_mechanisms, "sasl.login.refresh.window.factor", DOUBLE, "0.8", DYNAMIC),
    INERT(few_mechanisms, "sasl.login.refresh.window.jitter", DOUBLE, "0.05", DYNAMIC),
    INERT(few_mechanisms, "sasl.login.retry.backoff.max.ms", LONG, "10000"),
    INERT(few_mechanisms, "sasl.login.retry.backoff.ms", LONG, "100"),
    INERT(no_kraft, "sasl.mechanism.controller.protocol", STRING, "GSSAPI"),
    INERT(few_mechanisms, "sasl.oauthbearer.clock.skew.seconds", INT, "30"),
    INERT(few_mechanisms, "sasl.oauthbearer.expected.audience", LIST, NULL),
    INERT(few_mechanisms, "sasl.oauthbearer.expected.issuer", STRING, NULL),
    INERT(few_mechanisms, "sasl.oauthbearer.jwks.endpoint.refresh.ms", LONG, "3600000"),
    INERT(few_mechanisms, "sasl.oauthbearer.jwks.endpoint.retry.backoff.max.ms", LONG, "10000"),
    INERT(few_mechanisms, "sasl.oauthbearer.jwks.endpoint.retry.backoff.ms", LONG, "100"),
    INERT(few_mechanisms, "sasl.oauthbearer.jwks.endpoint.url", STRING, NULL),
    INERT(few_mechanisms, "sasl.oauthbearer.scope.claim.name", STRING, "scope"),
    INERT(few_mechanisms, "sasl.oauthbearer.sub.claim.name", STRING, "sub"),
    INERT(few_mechanisms, "sasl.oauthbearer.token.endpoint.url", STRING, NULL),
    INERT(openssl, "ssl.keymanager.algorithm", STRING, "SunX509", DYNAMIC, PER_LISTENER),
    INERT(openssl, "ssl.provider", STRING, NULL, DYNAMIC, PER_LISTENER),
    INERT(openssl, "ssl.secure.random.implementation", STRING, NULL, DYNAMIC, PER_LISTENER),
    INERT(openssl, "ssl.trustmanager.algorithm", STRING, "PKIX", DYNAMIC, PER_LISTENER),
    INERT(plain_zookeeper, "zookeeper.ssl.cipher.suites", LIST, NULL),
    INERT(plain_zookeeper, "zookeeper.ssl.crl.enable", BOOLEAN, "false"),
    INERT(plain_zookeeper, "zookeeper.ssl.enabled.protocols", LIST, NULL),
    INERT(plain_zookeeper, "zookeeper.ssl.endpoint.identification.algorithm", STRING, "HTTPS"),
    INERT(plain_zookeeper, "zookeeper.ssl.keystore.location", STRING, NULL),
    INERT(plain_zookeeper, "zookeeper.ssl.keystore.password", PASSWORD, NULL),
    INERT(plain_zookeeper, "zookeeper.ssl.keystore.type", STRING, NULL),
    INERT(plain_zookeeper, "zookeeper.ssl.ocsp.enable", BOOLEAN, "false"),
    INERT(plain_zookeeper, "zookeeper.ssl.protocol", STRING, "TLSv1.2"),
    INERT(plain_zookeeper, "zookeeper.ssl.truststore.location", STRING, NULL),
    INERT(plain_zookeeper, "zookeeper.ssl.truststore.password", PASSWORD, NULL),
    INERT(plain_zookeeper, "zookeeper.ssl.truststore.type", STRING, NULL),
};

const struct setting_section foreign_sections[] = {
    SECTION("Not supported", refused),
    SECTION("Without effect", inert),
    {0},
};
