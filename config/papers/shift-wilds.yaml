# Betthauser et al., arXiv 2202.02339, on their embeddings of WILDS (Koh et al., ICML 2021).
#   faultline run config/papers/shift-wilds.yaml --config data=FOLDER
# FOLDER/wilds holds a pickle of {split: {"embeddings": array, "ids": list}} for each data set.
# This has been tried on files of that form, never on the authors' own.
version: 1
results: results/shift-wilds
seed: 0

experiments:
  shift:
    folder: "{data}/wilds"
    options: {distances: [energy, local_energy, persistence]}

if_quick:
  experiments:
    shift:
      options: {distances: [energy, local_energy], subsample: 60, pairs: 5, repeats: 3}
      trials: 1
      points: 60
