# A breast-cancer model meets a software update and two new scanners. Its predictions are those of
# Roschewitz et al. (Nature Communications, 2023; MIT).
#   faultline run config/casebook/scanners.yaml --config data=FOLDER
version: 1
results: results/casebook
data: ../shared/data # holds mammography/

models:
  mammography:
    predictions: {scores: [probability]}
    classes: [not malignant, malignant]
    threshold: 0.193 # the paper's rule: sensitivity equals specificity on scanner A

datasets:
  scanner_a: &labelled
    table: "{data}/mammography/predictions.csv.gz"
    columns: {label: malignant, id: id}
    label_is_index: true
    where: {scanner: A}
  updated: {<<: *labelled, where: {scanner: A_after_update}}
  scanner_b: {<<: *labelled, where: {scanner: B}}
  scanner_c: {<<: *labelled, where: {scanner: C}}
  updated_unlabelled: &unlabelled
    table: "{data}/mammography/predictions.csv.gz"
    columns: {id: id}
    where: {scanner: A_after_update}
  scanner_b_unlabelled: {<<: *unlabelled, where: {scanner: B}}
  scanner_c_unlabelled: {<<: *unlabelled, where: {scanner: C}}

audits:
  scanners: &audit
    model: mammography
    reference: scanner_a
    candidates: [updated, scanner_b, scanner_c]
    slices: {}
    wrong_labels: {}
    shift: {}
  scanners_unlabelled:
    <<: *audit
    candidates: [updated_unlabelled, scanner_b_unlabelled, scanner_c_unlabelled]
