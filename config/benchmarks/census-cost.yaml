# An audit of the census, beside its point values from pandas and scikit-learn.
#   faultline run config/benchmarks/census-cost.yaml
# docs/performance.md has the results.
version: 1
results: results/benchmarks
data: ../shared/data # holds census_employment/

experiments:
  census_cost: {}
