# What adaptive sampling saves, and whether it finds what a full run finds.
#   faultline run config/benchmarks/sampling.yaml
# Needs the extra `text`. docs/performance.md has the results.
version: 1
results: results/benchmarks
data: ../shared/data # what it lacks is downloaded, but for photos/
download: results

experiments:
  sampling: {audits: 14}

if_quick:
  experiments:
    sampling: {audits: 1, domains: [sentences]}
