# The audit that census_cost.py times. config/casebook/group-quarters.yaml credits its data.
version: 1
results: results/census
data: ../shared/data # holds census_employment/

models:
  employment:
    predictions: {scores: [predicted_probability]}
    classes: [not employed, employed]

datasets:
  year_2015: &census
    table: "{data}/census_employment/predictions.csv.gz"
    columns:
      label: employed
      subgroups: [SEX, DIS, AGEP] # sex, disability and age
      features: [AGEP, SCHL, MAR, RELP, DIS, ESP, CIT, MIG, MIL, ANC, NATIVITY, DEAR, DEYE, DREM, SEX, RAC1P]
    label_is_index: true
    bins: {AGEP: [25, 45, 65]}
    where: {year: 2015}
  year_2016: {<<: *census, where: {year: 2016}}
  year_2017: {<<: *census, where: {year: 2017}}
  year_2018: {<<: *census, where: {year: 2018}}

audits:
  census:
    model: employment
    reference: year_2015
    candidates: [year_2016, year_2017, year_2018]
    require:
      - {metric: recall, class: employed, at_least: 0.8, by: [SEX]}
    shift: {}
