# The time and memory of the stages on causes, new data and repair.
#   faultline run config/benchmarks/stage-costs.yaml
# Needs Linux. docs/performance.md has the results.
version: 1
results: results/benchmarks

experiments:
  stage_costs: {sizes: [0.1, 1]}

if_quick:
  experiments:
    stage_costs: {workloads: [causes], sizes: [0.01]}
