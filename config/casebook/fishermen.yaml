# ImageNet's tench are mostly held by anglers (Brendel and Bethge, 2019; Balayn et al., 2021).
# Data: the photos of SECA (Balayn et al., TU Delft). Model: Wightman et al. (2021).
#   faultline run config/casebook/fishermen.yaml --config data=FOLDER
version: 1
results: results/casebook
data: ../shared/data # holds fish/ and photos/

models:
  resnet18:
    pretrained: timm/resnet18.a1_in1k
    classes: {file: "{data}/photos/imagenet_classes.csv", column: class_name}

datasets:
  fish:
    table: "{data}/fish/metadata.csv"
    columns: {label: label}

audits:
  fishermen:
    model: resnet18
    reference: fish
    slices: {}
    wrong_labels: {}
    shortcuts: {objects: "hf://facebook/dinov2-small"}
    probes: {builtin: [writing]}
    describe: {}
    robustness: {}
    mechanisms: {}
