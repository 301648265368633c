# The size of a report of 50,000 samples, and how soon it answers.
#   faultline run config/benchmarks/report-speed.yaml
# Needs playwright and Chromium. docs/performance.md has the results.
version: 1
results: results/benchmarks

experiments:
  report_speed: {}
