# Twelve real models with published faults, for Faultline, Datalab, deepchecks and Evidently.
#   faultline run config/benchmarks/casebook.yaml --config data=FOLDER
# Needs the extra `text`. docs/casebook.md has the results and the data, and docs/evidence.md says
# how to make each tool's environment.
version: 1
results: results/benchmarks
data: ../shared/data

experiments:
  casebook:
    pythons:
      datalab: datalab/bin/python
      deepchecks: deepchecks/bin/python
      evidently: evidently/bin/python

if_quick:
  experiments:
    casebook: {cases: [recidivism], pythons: null}
