# Whether models that optimum exported score as their own pipelines do.
#   faultline run config/benchmarks/hub-models.yaml
#   pip install 'optimum-onnx[onnxruntime]' torchvision timm
# docs/evidence.md has the results.
version: 1
results: results/benchmarks
data: ../shared/data # what it lacks is downloaded, but for photos/
download: results

experiments:
  hub_models: {}
