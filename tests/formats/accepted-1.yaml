version: 1
accepted:
  - id: weak-subgroup-add2b4
    audit: a
    title: The model misses more “ill” for site=north in log
    reason: A new scanner is on order.
    since: 2026-12-31
    until: 2027-03-31
    severity: high
    covers:
      - {what: gap in sensitivity for “ill” for site=north in log, value: 0.2285, low: 0.1777, high: 0.2812}
      - {what: gap in accuracy adjusted for the mix of classes for site=north in log, value: 0.1173, low: 0.0851, high: 0.1513}
