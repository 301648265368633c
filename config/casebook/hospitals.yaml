# A tumour model at two new hospitals. The patches are Camelyon17's, from WILDS (Koh et al., 2021),
# and the predictions are those of Roschewitz et al. (2023; MIT).
#   faultline run config/casebook/hospitals.yaml --config data=FOLDER
version: 1
results: results/casebook
data: ../shared/data # holds camelyon17/

models:
  tumour:
    predictions: {scores: [logit0, logit1]}
    scores: logits
    classes: [not tumour, tumour]

datasets:
  id_val: &patches
    table: "{data}/camelyon17/predictions.csv.gz"
    columns: {label: tumour}
    label_is_index: true
    where: {split: id_val}
  val: {<<: *patches, where: {split: val}}
  test: {<<: *patches, where: {split: test}}

audits:
  hospitals:
    model: tumour
    reference: id_val
    candidates: [val, test]
    slices: {}
    wrong_labels: {}
    shift: {}
