# `faultline check` on a log of a million rows, beside pandas reading it.
#   faultline run config/benchmarks/log-check.yaml
# docs/performance.md has the results.
version: 1
results: results/benchmarks

experiments:
  log_check: {rows: 1000000}
