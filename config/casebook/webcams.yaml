# A model of office objects, fitted on Amazon's product photos and tried on three other domains.
# Data: Office-Caltech (Gong et al., CVPR 2012).
#   faultline run config/casebook/webcams.yaml --config data=FOLDER
version: 1
results: results/casebook
data: ../shared/data # holds office_caltech/

models:
  office:
    train: {dataset: amazon_train, backbone: timm/resnet18.a1_in1k, l2: 100}
    classes: [backpack, bike, calculator, headphones, keyboard, laptop_computer, monitor, mouse, mug, projector]
    preprocess: {size: [128, 128]}

datasets:
  amazon_train: &photos
    table: "{data}/office_caltech/metadata.csv"
    columns: {label: label}
    where: {domain: amazon}
    part: [0, 0.5]
  amazon: {<<: *photos, part: [0.5, 1]}
  caltech: {<<: *photos, where: {domain: caltech}, part: null}
  webcam: {<<: *photos, where: {domain: webcam}, part: null}
  dslr: {<<: *photos, where: {domain: dslr}, part: null}

audits:
  webcams:
    model: office
    reference: amazon
    candidates: [caltech, webcam, dslr]
    slices: {}
    wrong_labels: {}
    shortcuts: {objects: "hf://facebook/dinov2-small"}
    probes: {builtin: [writing]}
    describe: {}
    regions: {triplets: 50}
    robustness: {}
    mechanisms: {}
    shift: {}
