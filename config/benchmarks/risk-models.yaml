# How often a whole audit says something false of a simulated risk model.
#   faultline run config/benchmarks/risk-models.yaml
# docs/evidence.md has the results.
version: 1
results: results/benchmarks

experiments:
  risk_models: {audits: 105, seed: 1} # the methods were tuned on seed 0, and from 100

if_quick:
  experiments:
    risk_models: {audits: 2}
