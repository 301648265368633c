# COMPAS's risk scores for defendants in Broward County, as ProPublica collected them (Angwin et al.,
# 2016).
#   faultline run config/casebook/recidivism.yaml --config data=FOLDER
version: 1
results: results/casebook
data: ../shared/data # holds compas/

models:
  compas:
    predictions: {scores: [decile_score], positive_from: 5} # ProPublica's threshold
    classes: [no new offence, new offence]

datasets:
  defendants:
    table: "{data}/compas/scores.csv"
    columns:
      features: [sex, age, age_cat, race, priors_count, c_charge_degree]
      label: two_year_recid
      subgroups: [sex, age, race]
    label_is_index: true
    bins: {age: [25, 40]}

audits:
  recidivism:
    model: compas
    reference: defendants
    slices: {}
    wrong_labels: {}
