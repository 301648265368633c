# From the command to the report, on logs of three sizes.
#   faultline run config/benchmarks/waiting.yaml
# Needs Linux. docs/performance.md has the results.
version: 1
results: results/benchmarks

experiments:
  waiting: {rows: [5000, 50000, 500000]}
