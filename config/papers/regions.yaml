# Burgon et al., J. Med. Imaging 11(1) 014501 (2024): is the preferred class over-predicted?
#   faultline run config/papers/regions.yaml
# Add `--config quick=true` for a trial. docs/evidence.md has the data and the results.
# Data: ChestX-ray14, NIH Clinical Center (Wang et al., CVPR 2017); the COVID-19 image repository of
# Hannover Medical School (CC BY 3.0); MNIST (LeCun and Cortes); Fashion-MNIST (Zalando).
version: 1
results: results/regions
download: results
seed: 0

experiments:
  regions: {xray_seeds: 5, digit_models: 40}

if_quick:
  experiments:
    regions: {xray_seeds: 1, xray_size: 32, xray_triplets: 4, digit_models: 2, digit_triplets: 20}
