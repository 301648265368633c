# Distances and passes over a model, timed beside other libraries.
#   faultline run config/benchmarks/peers.yaml
# Needs the extra `peers`. docs/performance.md has the results.
version: 1
results: results/benchmarks
data: ../shared/data # what it lacks is downloaded, but for models/winml_mnist.onnx
download: results

experiments:
  peers: {threads: 1}

if_quick:
  experiments:
    peers: {rows: [energy]}
