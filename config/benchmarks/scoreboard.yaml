# Faultline beside Datalab, deepchecks and Evidently, on the same planted faults.
#   faultline run config/benchmarks/scoreboard.yaml
# docs/evidence.md has the results, and says how to make each tool's environment.
version: 1
results: results/benchmarks
data: ../shared/data # what it lacks is downloaded
download: results

experiments:
  scoreboard:
    seeds: 4
    pythons:
      datalab: datalab/bin/python
      deepchecks: deepchecks/bin/python
      evidently: evidently/bin/python

if_quick:
  experiments:
    scoreboard: {seeds: 1, pythons: null}
