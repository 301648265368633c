# From a warning to a repair, on real chest X-rays. docs/guides/repair.md has the steps.
#   snakemake --cores all --configfile config/papers/chest-xray.yaml --config data=FOLDER
# Data: ChestX-ray14, NIH Clinical Center (Wang et al., CVPR 2017); the COVID-19 image repository
# of Hannover Medical School (CC BY 3.0).
version: 1
results: results/chest-xray
data: ../shared/data # holds cxr_nih/ and cxr_hannover/
download: results # where they go if it does not
seed: 0

models:
  sex:
    train: {dataset: nih_sex_train, backbone: timm/resnet18.a1_in1k, l2: 100}
    classes: [F, M]
    preprocess: {size: [128, 128]}
  view:
    train: {dataset: nih_view_train, backbone: timm/resnet18.a1_in1k, l2: 100}
    classes: [AP, PA]
    preprocess: {size: [128, 128]}

datasets:
  nih_sex_train:
    table: &nih "{data}/cxr_nih/metadata.csv"
    columns: &sex {label: sex, id: patient_id, subgroups: [view]}
    part: [0, 0.6]
  nih_sex: {table: *nih, columns: *sex, part: [0.6, 1]}
  hannover_sex:
    table: &hannover "{data}/cxr_hannover/metadata.csv"
    columns: *sex
  nih_view_train:
    table: *nih
    columns: &view {label: view, id: patient_id, subgroups: [sex]}
    part: [0, 0.6]
  nih_view: {table: *nih, columns: *view, part: [0.6, 1]}
  hannover_view: {table: *hannover, columns: *view}
  # Half of Hannover's patients, as they would arrive: with no labels.
  arrivals: {table: *hannover, columns: {id: patient_id, subgroups: [sex]}, part: [0, 0.5]}
  other_patients: {table: *hannover, columns: *view, part: [0.5, 1]}

audits:
  sex:
    model: sex
    reference: nih_sex
    candidates: [hannover_sex]
    regions: {sampling: full}
    shift: &shift {distances: [energy, local_energy, persistence]}
  view:
    model: view
    reference: nih_view
    candidates: [hannover_view]
    regions: {sampling: full}
    shift: *shift
  new_hospital:
    model: view
    reference: nih_view
    candidates: [arrivals, other_patients]
    shift: {}
    labelling: {budget: 50}
    repair: {hold_out: [other_patients]}
