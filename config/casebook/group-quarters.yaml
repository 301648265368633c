# An employment model, and a stretch of the census in which all the people live in group quarters.
# Data: US Census Bureau, American Community Survey, Massachusetts, 2015 to 2018, with the predictions
# in the package nannyml 0.13.1 (Apache 2.0).
#   faultline run config/casebook/group-quarters.yaml --config data=FOLDER
version: 1
results: results/casebook
data: ../shared/data # holds census_employment/

models:
  employment:
    predictions: {scores: [predicted_probability], label: prediction}
    classes: [not employed, employed]

datasets:
  year_2015: &census
    table: "{data}/census_employment/predictions.csv.gz"
    columns:
      features: [AGEP, SCHL, MAR, RELP, DIS, ESP, CIT, MIG, MIL, ANC, NATIVITY, DEAR, DEYE, DREM, SEX, RAC1P]
      categories: [SCHL, MAR, RELP, ESP, CIT, MIG, MIL, ANC, DREM, RAC1P]
      label: employed
      id: id
      subgroups: [AGEP, SEX]
    label_is_index: true
    bins: {AGEP: [30, 55]}
    where: {year: 2015}
  later_years: {<<: *census, where: {year: {none_of: 2015}}}

audits:
  group_quarters:
    model: employment
    reference: year_2015
    candidates: [later_years]
    slices: {}
    wrong_labels: {}
    shift: {}
    monitor: {every: 5000} # it has no dates, so the rows' order stands for time
