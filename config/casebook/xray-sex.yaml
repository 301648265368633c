# A model that tells sex from a chest X-ray, at another hospital than its own (after Zech et al., 2018).
# Data: ChestX-ray14, NIH Clinical Center (Wang et al., CVPR 2017), and the COVID-19 image repository
# of Hannover Medical School (CC BY 3.0).
#   faultline run config/casebook/xray-sex.yaml --config data=FOLDER
version: 1
results: results/casebook
data: ../shared/data # holds cxr_nih/ and cxr_hannover/
download: results # where the data goes if it does not

models:
  sex:
    train: {dataset: nih_train, backbone: timm/resnet18.a1_in1k, l2: 100}
    classes: [F, M]
    preprocess: {size: [128, 128]}

datasets:
  nih_train: &xrays
    table: "{data}/cxr_nih/metadata.csv"
    columns: {label: sex, id: patient_id, subgroups: [view]}
    part: [0, 0.6]
  nih: {<<: *xrays, part: [0.6, 1]}
  hannover: {<<: *xrays, table: "{data}/cxr_hannover/metadata.csv", part: null}

audits:
  xray_sex:
    model: sex
    reference: nih
    candidates: [hannover]
    slices: {}
    wrong_labels: {}
    shortcuts: {}
    probes: {builtin: [writing]}
    regions: {triplets: 50}
    robustness: {}
    shift: {}
