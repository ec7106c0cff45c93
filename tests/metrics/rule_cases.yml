# For `promtool test rules`. Each case lists every alert that fires at a moment.
rule_files: [../../systemd/wardfs.rules.yml]
evaluation_interval: 1m
tests:
  - name: an exporter that stays away, but no other job's
    interval: 1m
    input_series:
      - {series: 'up{job="wardfs"}', values: '1 0 0 1 0x10'}
      - {series: 'up{job="node"}', values: '0x14'}
    promql_expr_test:
      - expr: &firing count by (alertname, ward) (ALERTS{alertstate="firing"})
        eval_time: 8m
        exp_samples: []
      - expr: *firing
        eval_time: 9m
        exp_samples:
          - {labels: '{alertname="WardfsExporterDown"}', value: 1}

  - name: an exporter that sees no ward, or a damaged record
    interval: 1m
    input_series:
      - {series: 'wardfs_wards', values: '0x20'}
      - {series: 'wardfs_wards_unreadable', values: '0x10 1x10'}
    promql_expr_test:
      - expr: *firing
        eval_time: 12m
        exp_samples: []
      - expr: *firing
        eval_time: 15m
        exp_samples:
          - {labels: '{alertname="WardfsNoWards"}', value: 1}
          - {labels: '{alertname="WardfsRecordUnreadable"}', value: 1}

  - name: a ward that stays down is one alert, and a restart is none
    interval: 1m
    input_series:
      - {series: 'wardfs_mounted{ward="/a"}', values: '1 0x5'}
      - {series: 'wardfs_trouble{ward="/a", cause="down"}', values: '0 1x5'}
      - {series: 'wardfs_mounted{ward="/b"}', values: '1 1 1 0 1 1'}
    promql_expr_test:
      - expr: *firing
        eval_time: 2m
        exp_samples: []
      - expr: *firing
        eval_time: 3m
        exp_samples:
          - {labels: '{alertname="WardfsWardDown", ward="/a"}', value: 1}

  - name: damage
    interval: 1m
    input_series:
      - {series: 'wardfs_trouble{ward="/a", cause="frayed"}', values: '0 0 1x5'}
      - {series: 'wardfs_trouble{ward="/b", cause="store"}', values: '0x7'}
    promql_expr_test:
      - expr: *firing
        eval_time: 2m
        exp_samples: []
      - expr: *firing
        eval_time: 3m
        exp_samples:
          - {labels: '{alertname="WardfsWardDamaged", ward="/a"}', value: 1}

  - name: a save that fails, but not one that failed long ago
    interval: 1m
    input_series:
      - {series: 'wardfs_commit_failures_total{ward="/a"}', values: '0x4 1x30'}
      - {series: 'wardfs_commit_failures_total{ward="/b"}', values: '7x3 0x30'}
    promql_expr_test:
      - expr: *firing
        eval_time: 4m
        exp_samples: []
      - expr: *firing
        eval_time: 6m
        exp_samples:
          - {labels: '{alertname="WardfsCommitsFailing", ward="/a"}', value: 1}
      - expr: *firing
        eval_time: 25m
        exp_samples: []

  - name: a proposal that has waited for a week
    interval: 1m
    input_series:
      - {series: 'wardfs_oldest_proposal_timestamp_seconds{ward="/a"}', values: '-604500x10'}
    promql_expr_test:
      - expr: *firing
        eval_time: 5m
        exp_samples: []
      - expr: *firing
        eval_time: 6m
        exp_samples:
          - {labels: '{alertname="WardfsProposalForgotten", ward="/a"}', value: 1}

  - name: many refusals, but not a few, a crash or many saves
    interval: 1m
    input_series:
      - {series: 'wardfs_verdicts_total{ward="/a", verdict="refused"}', values: '0x15 10+10x5'}
      - {series: 'wardfs_verdicts_total{ward="/b", verdict="refused"}', values: '900x15 0+1x5'}
      - {series: 'wardfs_verdicts_total{ward="/b", verdict="permitted"}', values: '0+99x21'}
    promql_expr_test:
      - expr: *firing
        eval_time: 15m
        exp_samples: []
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="WardfsManyRefusals", ward="/a"}', value: 1}

  - name: slow saves, but not quick ones, or one slow save in a quiet ward
    interval: 1m
    input_series:
      - {series: 'wardfs_commit_duration_seconds_bucket{ward="/a", le="1.0"}', values: '0x40'}
      - {series: 'wardfs_commit_duration_seconds_bucket{ward="/a", le="2.5"}', values: '0+5x40'}
      - {series: 'wardfs_commit_duration_seconds_bucket{ward="/a", le="+Inf"}', values: '0+5x40'}
      - {series: 'wardfs_commit_duration_seconds_count{ward="/a"}', values: '0+5x40'}
      - {series: 'wardfs_commit_duration_seconds_bucket{ward="/b", le="1.0"}', values: '0+5x40'}
      - {series: 'wardfs_commit_duration_seconds_bucket{ward="/b", le="2.5"}', values: '0+5x40'}
      - {series: 'wardfs_commit_duration_seconds_bucket{ward="/b", le="+Inf"}', values: '0+5x40'}
      - {series: 'wardfs_commit_duration_seconds_count{ward="/b"}', values: '0+5x40'}
      - {series: 'wardfs_commit_duration_seconds_bucket{ward="/c", le="1.0"}', values: '0x40'}
      - {series: 'wardfs_commit_duration_seconds_bucket{ward="/c", le="2.5"}', values: '0+0.2x40'}
      - {series: 'wardfs_commit_duration_seconds_bucket{ward="/c", le="+Inf"}', values: '0+0.2x40'}
      - {series: 'wardfs_commit_duration_seconds_count{ward="/c"}', values: '0+0.2x40'}
    promql_expr_test:
      - expr: *firing
        eval_time: 15m
        exp_samples: []
      - expr: *firing
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="WardfsCommitsSlow", ward="/a"}', value: 1}

  - name: a link that is down is one alert, whatever the lag
    interval: 1m
    input_series:
      - {series: 'wardfs_link_connected', values: '1 0x30'}
      - {series: 'wardfs_ledger_events{ward="/a"}', values: '0+9x31'}
      - {series: 'wardfs_link_lag_events{ward="/a"}', values: '0+9x31'}
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples: []
      - expr: *firing
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="WardfsLinkDown"}', value: 1}

  - name: a ward that the hub has lost track of, but not one that is only busy
    interval: 1m
    input_series:
      - {series: 'wardfs_link_connected', values: '1x30'}
      - {series: 'wardfs_ledger_events{ward="/a"}', values: '5 6x30'}
      - {series: 'wardfs_link_lag_events{ward="/a"}', values: '0 1x30'}
      - {series: 'wardfs_ledger_events{ward="/b"}', values: '50+99x30'}
      - {series: 'wardfs_link_lag_events{ward="/b"}', values: '40x30'}
    promql_expr_test:
      - expr: *firing
        eval_time: 15m
        exp_samples: []
      - expr: *firing
        eval_time: 16m
        exp_samples:
          - {labels: '{alertname="WardfsLinkBehind", ward="/a"}', value: 1}
