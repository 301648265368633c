# Whether Faultline gives a model the pixels that its own library would.
#   faultline run config/benchmarks/library-pixels.yaml
#   pip install transformers timm ultralytics
# docs/evidence.md has the results.
version: 1
results: results/benchmarks

experiments:
  library_pixels: {}
