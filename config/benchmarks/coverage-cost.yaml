# What the coverage calculators add to ResNet-18's time and memory.
#   faultline run config/benchmarks/coverage-cost.yaml
# docs/performance.md has the results.
version: 1
results: results/benchmarks

experiments:
  coverage_cost: {}
