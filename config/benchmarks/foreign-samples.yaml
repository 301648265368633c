# Are 5 % of foreign samples found, with few false discoveries?
#   faultline run config/benchmarks/foreign-samples.yaml --config data=FOLDER
# Needs the extra `text`. docs/benchmarks.md has the results.
version: 1
results: results/benchmarks
data: ../shared/data

experiments:
  foreign_samples: {audits: 25, seed: 0} # the method was tuned on seeds from 100
