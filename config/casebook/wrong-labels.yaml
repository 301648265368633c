# The test labels of IMDb, some of which crowd workers found wrong (Northcutt, Athalye and Mueller,
# 2021; Apache 2.0). Their votes are left out of the audit.
#   faultline run config/casebook/wrong-labels.yaml --config data=FOLDER
version: 1
results: results/casebook
data: ../shared/data # holds label_errors/

models:
  imdb:
    predictions: {scores: [p_0, p_1]}
    classes: [negative, positive]

datasets:
  imdb:
    table: "{data}/label_errors/imdb.csv.gz"
    columns: {label: label}
    label_is_index: true

audits:
  wrong_labels:
    model: imdb
    reference: imdb
    slices: {}
    wrong_labels: {}
