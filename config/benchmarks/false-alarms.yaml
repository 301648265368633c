# How often sound models get a finding, and how often intervals hold, in simulation.
#   faultline run config/benchmarks/false-alarms.yaml
# Needs the extra `test`. docs/evidence.md has the results.
version: 1
results: results/benchmarks

experiments:
  false_alarms: {audits: 200}

if_quick:
  experiments:
    false_alarms: {audits: 2}
