# How long a user waits, each time beside a peer.
#   faultline run config/benchmarks/waiting.yaml
# Needs Linux and two cores. Run it from an environment with no extras, since Snakemake imports its
# plugin for Slurm at every start. docs/evidence.md says how to make the scoreboard's environments.
# For NannyML:
#   python -m venv nannyml && nannyml/bin/pip install nannyml==0.13.1 statsmodels
# docs/performance.md has the results.
version: 1
results: results/benchmarks
data: ../shared/data # what it lacks is downloaded, but for census_employment/
download: results

experiments:
  waiting:
    pythons:
      datalab: datalab/bin/python
      deepchecks: deepchecks/bin/python
      evidently: evidently/bin/python
      nannyml: nannyml/bin/python

if_quick:
  experiments:
    waiting: {work: [first_findings, new_window], rounds: 1, log_rows: 20000}
