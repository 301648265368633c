# ImageNet models take Chinese watermarks for a sign of "carton" (Li et al., CVPR 2023).
# Data: the development set of the NIPS 2017 adversarial competition (CC BY 2.0; the table names
# each photographer). Model: Wightman et al. (2021).
#   faultline run config/casebook/watermarks.yaml --config data=FOLDER
version: 1
results: results/casebook
data: ../shared/data # holds photos/

models:
  resnet18:
    pretrained: timm/resnet18.a1_in1k
    classes: {file: "{data}/photos/imagenet_classes.csv", column: class_name}

datasets:
  photos:
    table: "{data}/photos/metadata.csv"
    columns: {label: label}
    label_is_index: true

audits:
  watermarks:
    model: resnet18
    reference: photos
    slices: {}
    wrong_labels: {}
    shortcuts: {}
    probes: {builtin: [writing]}
    regions: {triplets: 1}
    robustness: {}
