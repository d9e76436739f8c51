# Prometheus rules for brokers that are scraped under the job name "odradek". With several
# clusters, give each a "cluster" label. docs/monitoring.md shows how to load this file.
groups:
  - name: odradek
    rules:
      - record: odradek:group_lag_records
        expr: >
          clamp_min(
            max by (cluster, topic, partition) (odradek_partition_high_watermark)
              - on (cluster, topic, partition) group_right
            max by (cluster, group, topic, partition) (odradek_group_committed_offset), 0)

      - alert: OdradekBrokerNotReady
        expr: up{job="odradek"} == 0 or odradek_ready == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is down or not ready. Its /ready says why."

      - alert: OdradekNoSingleController
        expr: sum by (cluster) (odradek_controller_active) != 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} brokers act as the controller. Check ZooKeeper."

      - alert: OdradekPartitionsOffline
        expr: max by (cluster) (odradek_offline_partitions) > 0
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} partitions have no leader. Run odradek status."

      - alert: OdradekPartitionsRefuseWrites
        expr: sum by (cluster) (odradek_under_min_isr_partitions) > 0
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} partitions are below min.insync.replicas and refuse acks=all."

      - alert: OdradekPartitionsUnderReplicated
        expr: sum by (cluster) (odradek_under_replicated_partitions) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} partitions lack an in-sync replica. Run odradek explain."

      # Counts separate occasions, so one slow moment across many partitions does not fire it.
      - alert: OdradekIsrFlapping
        expr: >
          changes(odradek_isr_shrinks_total[30m]) >= 3
            and changes(odradek_isr_expansions_total[30m]) >= 3
        labels: {severity: warning}
        annotations:
          summary: "Followers of {{ $labels.instance }} keep leaving and rejoining its ISRs."

      - alert: OdradekRegistrationFlapping
        expr: increase(odradek_registrations_total[30m]) >= 3
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps losing its registration. Check its network."

      - alert: OdradekUncleanElection
        expr: increase(odradek_unclean_leader_elections_total[10m]) > 0
        labels: {severity: critical}
        annotations:
          summary: "A stale replica was elected, so acknowledged records may be lost."

      - alert: OdradekZooKeeperUnreachable
        expr: odradek_zookeeper_connected == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot reach ZooKeeper, so nothing can fail over."

      - alert: OdradekLogDirFailed
        expr: odradek_log_dir_failed == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.dir }} on {{ $labels.instance }} is offline."

      - alert: OdradekDiskFilling
        expr: odradek_log_dir_available_bytes / odradek_log_dir_size_bytes < 0.1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.dir }} on {{ $labels.instance }} has less than 10% left."

      # transaction.max.timeout.ms is 15 minutes by default.
      - alert: OdradekTransactionHanging
        expr: odradek_open_transaction_age_seconds > 20 * 60
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: >-
            An open transaction holds up the readers of
            {{ $labels.topic }}-{{ $labels.partition }}. Run odradek explain.
