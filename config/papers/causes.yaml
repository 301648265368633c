# Are planted causes named, and sound audits left in peace?
#   faultline run config/papers/causes.yaml
# Needs the extras `audio` and `text`, and `peers` to score cleanlab too. Add `--config quick=true`
# for a trial. docs/evidence.md has the results, and credits the data.
version: 1
results: results/benchmarks
data: ../shared/data # what it lacks is downloaded, but for label_errors/, photos/ and census_employment/
download: results
seed: 10 # the methods were tuned on seeds 0 to 3, and from 100

experiments:
  causes: {seeds: 4}

if_quick:
  experiments:
    causes: {seeds: 1, domains: [speech]}
