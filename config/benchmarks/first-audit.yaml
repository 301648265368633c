# The model calls and seconds of `faultline init` and a first run, on chest X-rays.
#   faultline run config/benchmarks/first-audit.yaml
# Needs Linux. docs/performance.md has the results.
version: 1
results: results/benchmarks
data: ../shared/data # what it lacks is downloaded
download: results

experiments:
  first_audit: {pixels: 224}

if_quick:
  experiments:
    first_audit: {pixels: 32}
