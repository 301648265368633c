# Why Faultline has code of its own for some things that a library also does.
#   faultline run config/benchmarks/own-code.yaml
version: 1
results: results/benchmarks

experiments:
  own_code: {}
