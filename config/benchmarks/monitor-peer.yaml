# The monitor beside NannyML, on the census's real event.
#   faultline run config/benchmarks/monitor-peer.yaml
# NannyML needs older libraries, so give it an environment of its own:
#   python -m venv nannyml && nannyml/bin/pip install nannyml statsmodels
# docs/evidence.md has the results.
version: 1
results: results/benchmarks
data: ../shared/data # holds census_employment/

experiments:
  monitor_peer: {python: nannyml/bin/python}
