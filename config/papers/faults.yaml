# Are Faultline's findings right? Audits with one planted fault each, and sound ones.
#   faultline run config/papers/faults.yaml
# Add `--config quick=true` for a trial. docs/evidence.md has the data and the results.
# Data: MNIST (LeCun and Cortes, CC BY-SA 3.0) and Fashion-MNIST (Zalando, MIT).
version: 1
results: results/faults
download: results
seed: 20 # the methods were tuned on other seeds

experiments:
  faults: {seeds: 4, controls: 15}

if_quick:
  experiments:
    faults: {seeds: 1, strengths: [strong], controls: 1}
