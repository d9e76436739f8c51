# For `promtool test rules`.
rule_files: [alerts.yml]

tests:
  - name: an ISR flaps only if it shrinks and grows again and again
    interval: 1m
    input_series:
      - {series: 'odradek_isr_shrinks_total{instance="flapping"}', values: 0 1 1 2 2 3 3}
      - {series: 'odradek_isr_expansions_total{instance="flapping"}', values: 0 0 1 1 2 2 3}
      - {series: 'odradek_isr_shrinks_total{instance="one stall"}', values: 0 500 500 500 500 500 500}
      - {series: 'odradek_isr_expansions_total{instance="one stall"}', values: 0 0 100 200 300 400 500}
    alert_rule_test:
      - alertname: OdradekIsrFlapping
        eval_time: 6m
        exp_alerts:
          - exp_labels: {instance: flapping, severity: warning}
            exp_annotations:
              summary: Followers of flapping keep leaving and rejoining its ISRs.

  - name: lag joins the coordinator's offset with the leader's end
    input_series:
      - series: 'odradek_partition_high_watermark{instance="a", topic="t", partition="0"}'
        values: "10"
      - series: 'odradek_group_committed_offset{instance="b", group="slow", topic="t", partition="0"}'
        values: "3"
      - series: 'odradek_group_committed_offset{instance="c", group="fast", topic="t", partition="0"}'
        values: "11"
    promql_expr_test:
      - expr: odradek:group_lag_records
        eval_time: 1m
        exp_samples:
          - {labels: 'odradek:group_lag_records{group="slow", topic="t", partition="0"}', value: 7}
          - {labels: 'odradek:group_lag_records{group="fast", topic="t", partition="0"}', value: 0}
