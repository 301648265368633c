# Are 5 % of foreign samples found, with few false discoveries?
#   faultline run config/benchmarks/foreign-samples.yaml --config data=FOLDER
# Needs the extra `text`. docs/evidence.md has the results.
version: 1
results: results/benchmarks
data: ../shared/data

experiments:
  foreign_samples: {audits: 15, seed: 25} # the method was tuned on seeds 0 to 24, and from 100
