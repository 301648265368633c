# How good are the estimate without labels, the chosen labels, the monitor and the repairs?
#   faultline run config/papers/new-data.yaml
# Needs the extras `audio` and `text`, and `peers` to score ppi-python too. Add `--config quick=true`
# for a trial. docs/evidence.md has the results, and credits the data.
version: 1
results: results/benchmarks
data: ../shared/data # what it lacks is downloaded, but for census_employment/ and mammography/
download: results
seed: 0 # the methods were tuned on seeds from 100

experiments:
  new_data: {seeds: 3}

if_quick:
  experiments:
    new_data: {seeds: 1, domains: [speech], parts: [estimate]}
