# The time and memory of whole audits, of up to a million samples.
#   faultline run config/benchmarks/scale.yaml
# Needs Linux and 25 GB of disk. docs/performance.md has the results.
version: 1
results: results/benchmarks

experiments:
  scale: {sizes: [0.1, 1]}

if_quick:
  experiments:
    scale: {workloads: [triplets], sizes: [0.01]}
