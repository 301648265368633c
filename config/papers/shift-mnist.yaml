# Betthauser et al., arXiv 2202.02339, on MNIST: three kinds of shift at two sizes.
#   faultline run config/papers/shift-mnist.yaml
# Add `--config quick=true` for a trial. docs/evidence.md has the data and the results.
# Data: MNIST (LeCun and Cortes, CC BY-SA 3.0).
version: 1
results: results/shift-mnist
download: results
seed: 0

experiments:
  shift:
    options: {distances: [energy, local_energy, persistence]}
    ablation: small_none

models:
  none: &network
    train: {dataset: train, hidden: [128], epochs: 15}
    classes: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
    preprocess: {size: 28}
  subpopulation: {<<: *network, train: {dataset: train_mostly_low, epochs: 15}}
  domain: &six {<<: *network, train: {dataset: train_0_to_5, epochs: 15}, classes: [0, 1, 2, 3, 4, 5]}
  small_none: {<<: *network, train: {dataset: small_train}}
  small_subpopulation: {<<: *network, train: {dataset: small_mostly_low}}
  small_domain: {<<: *six, train: {dataset: small_0_to_5}}

datasets:
  train: &digits
    table: "{results}/_data/mnist/table.csv" # the workflow writes this table and its images
    columns: {label: digit}
    where: {split: train}
  test: {<<: *digits, where: {split: test}}
  train_mostly_low: {<<: *digits, where: {split: train, subpopulation: "True"}} # a tenth of 5 to 9
  test_mostly_high: {<<: *digits, where: {split: test, subpopulation: "True"}} # a tenth of 0 to 4
  train_0_to_5: {<<: *digits, where: {split: train, digit: {max: 5}}}
  test_6_to_9: {<<: *digits, columns: {}, where: {split: test, digit: {min: 6}}}
  small_train: {<<: *digits, where: {small: "True", split: train}}
  small_test: {<<: *digits, where: {small: "True", split: test}}
  small_mostly_low: {<<: *digits, where: {small: "True", split: train, subpopulation: "True"}}
  small_mostly_high: {<<: *digits, where: {small: "True", split: test, subpopulation: "True"}}
  small_0_to_5: {<<: *digits, where: {small: "True", split: train, digit: {max: 5}}}
  small_6_to_9: {<<: *digits, columns: {}, where: {small: "True", split: test, digit: {min: 6}}}

audits:
  none: {model: none, reference: train, candidates: [test]}
  subpopulation: {model: subpopulation, reference: train_mostly_low, candidates: [test_mostly_high]}
  domain: {model: domain, reference: train_0_to_5, candidates: [test_6_to_9]}
  small_none: {model: small_none, reference: small_train, candidates: [small_test]}
  small_subpopulation:
    {model: small_subpopulation, reference: small_mostly_low, candidates: [small_mostly_high]}
  small_domain: {model: small_domain, reference: small_0_to_5, candidates: [small_6_to_9]}

if_quick:
  experiments:
    shift:
      options: {subsample: 60, pairs: 5, repeats: 3}
      trials: 1
      points: 60
      concentrations: 2
  audits: {none: null, subpopulation: null, domain: null, small_subpopulation: null}
