# Prometheus alert rules for `wardfs metrics`. Name this file under `rule_files`, and call the
# scrape job `wardfs`. docs/reference/metrics.md has the metrics.
groups:
  - name: wardfs
    rules:
      - alert: WardfsExporterDown
        expr: up{job="wardfs"} == 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} does not answer, so nothing is known of its wards."
          description: "See whether the host is up, and whether `wardfs metrics --listen` runs there."

      - alert: WardfsNoWards
        expr: wardfs_wards == 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "`wardfs metrics` finds no ward on {{ $labels.instance }}."
          description: "Run it as the wards' user or, for system wards, in the group wardfs."

      - alert: WardfsRecordUnreadable
        expr: wardfs_wards_unreadable > 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "A ward's record on {{ $labels.instance }} cannot be read."
          description: "`wardfs list` on that host names it."

      - alert: WardfsWardDown
        expr: wardfs_mounted == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.ward }} on {{ $labels.instance }} is not mounted, or does not answer."
          description: "Its agent cannot reach its files. Run `wardfs doctor` on that host."

      - alert: WardfsWardDamaged
        expr: wardfs_trouble{cause!~"down|moved"} == 1
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.ward }} on {{ $labels.instance }} is damaged ({{ $labels.cause }})."
          description: "`wardfs status` in that folder says what is wrong, and how to mend it."

      - alert: WardfsCommitsFailing
        expr: increase(wardfs_commit_failures_total[15m]) > 0
        labels:
          severity: critical
        annotations:
          summary: "The store of {{ $labels.ward }} on {{ $labels.instance }} could not take a save."
          description: "Its disk may be full or failing. `wardfs status` in that folder says."

      - alert: WardfsProposalForgotten
        expr: time() - wardfs_oldest_proposal_timestamp_seconds > 7 * 24 * 3600
        labels:
          severity: warning
        annotations:
          summary: "A proposal in {{ $labels.ward }} on {{ $labels.instance }} has waited for a week."
          description: "Run `wardfs review --all`, or `wardfs fleet review`."

      - alert: WardfsManyRefusals
        expr: increase(wardfs_verdicts_total{verdict="refused"}[15m]) > 20
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.ward }} on {{ $labels.instance }} is refusing many changes."
          description: "`wardfs log` in that folder shows what is being tried, and by which program."

      # The second line leaves out a quiet ward, in which one large file would be most of the saves.
      - alert: WardfsCommitsSlow
        expr: |
          histogram_quantile(0.9, rate(wardfs_commit_duration_seconds_bucket[15m])) > 1
          and increase(wardfs_commit_duration_seconds_count[15m]) >= 10
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "Saves in {{ $labels.ward }} on {{ $labels.instance }} take over a second."
          description: "Look at the load on its disk, and for very large guarded files."

      - alert: WardfsLinkDown
        expr: wardfs_link_connected == 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} is not connected to its fleet's hub."
          description: "Its wards are still guarded, and no event is lost. See whether `wardfs fleet link` runs there, and whether the hub does."

      # A busy ward is always a few events ahead, so this asks whether the hub still lacks an event
      # that the ledger had ten minutes ago.
      - alert: WardfsLinkBehind
        expr: |
          wardfs_ledger_events - wardfs_link_lag_events < wardfs_ledger_events offset 10m
          and ignoring (ward) wardfs_link_connected == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "The hub is over ten minutes behind {{ $labels.ward }} on {{ $labels.instance }}."
          description: "Read the log of `wardfs fleet link` on that host."
