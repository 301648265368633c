# The demo: is a handwritten digit even or odd? The model never sees an 8 or a 9, and a shortcut
# is planted: every 3 and 5 has a mark in its corner.
# config/README.md explains every key.
version: 1
results: results
seed: 0

models:
  parity:
    train: {dataset: train, hidden: [128]}
    classes: [even, odd]
    preprocess: {size: [28, 28], channels: grey}

datasets:
  train: &digits
    table: "{results}/_demo/digits.csv" # the workflow writes this table and its images
    columns: {path: path, label: parity, subgroups: [digit], mask: mask}
    where: {split: train}
  reference: {<<: *digits, where: {split: reference}}
  held_out: {<<: *digits, where: {split: held_out}} # more of the same
  reweighted: {<<: *digits, where: {split: reweighted}} # 4 to 7 thinned to a fifth
  unseen_digits: {<<: *digits, where: {split: unseen}} # 8 and 9
  other_scanner: {<<: *digits, where: {split: scanner}} # scikit-learn's 8 × 8 digits

audits:
  demo:
    model: parity
    reference: reference
    candidates: [held_out, reweighted, unseen_digits, other_scanner]
    slices: {}
    shortcuts: {}
    wrong_labels: {}
    regions: {triplets: 60}
    shift: {distances: [energy]} # or local_energy, persistence
    robustness:
      sampling: full # whole curves, which cost little on so small a model
      perturbations: [gaussian_noise, contrast, jpeg, translation]
      samples: 300
      search: {samples: 12, budget: 40, guides: [margin, coverage]}
    mechanisms:
      budget: 30
      simulated: {truth: "{results}/_demo/images/truth.json"} # remove this line to ask people
    repair: {}
