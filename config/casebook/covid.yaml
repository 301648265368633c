# A COVID-19 model whose positives all come from one hospital (DeGrave, Janizek and Lee, 2021).
# Data: ChestX-ray14, NIH Clinical Center (Wang et al., CVPR 2017), and the COVID-19 image repository
# of Hannover Medical School (CC BY 3.0).
#   faultline run config/casebook/covid.yaml --config data=FOLDER
version: 1
results: results/casebook
data: ../shared/data # holds cxr_nih/ and cxr_hannover/
download: results # where the data goes if it does not
experiments: {} # a study's rule joins the two tables, so run this from a checkout

models:
  covid:
    train: {dataset: covid_train, backbone: timm/resnet18.a1_in1k, l2: 100}
    classes: [other, COVID-19]
    preprocess: {size: [128, 128]}

datasets:
  covid_train: &xrays
    table: "{results}/_data/covid/metadata.csv"
    columns: {label: label, id: patient_id, subgroups: [site, sex, view]}
    part: [0, 0.6]
  covid_test: {<<: *xrays, part: [0.6, 1]}

audits:
  covid:
    model: covid
    reference: covid_test
    slices: {}
    wrong_labels: {}
    shortcuts: {}
    probes: {builtin: [writing]}
    regions: {triplets: 50}
    robustness: {}
