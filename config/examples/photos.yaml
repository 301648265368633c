# Images: ResNet-18 on photos of ImageNet's classes, under every usual perturbation.
#   faultline run config/examples/photos.yaml --config data=FOLDER
# Data: the development set of the NIPS 2017 adversarial competition (CC BY 2.0; the table names
# each photographer). Model: Wightman et al. (2021).
version: 1
results: results/examples
data: ../shared/data # holds photos/

models:
  resnet18:
    pretrained: timm/resnet18.a1_in1k
    classes: {file: "{data}/photos/imagenet_classes.csv", column: class_name}

datasets:
  photos:
    table: "{data}/photos/metadata.csv"
    columns: {path: path, label: label}
    label_is_index: true

audits:
  photos:
    model: resnet18
    reference: photos
    robustness:
      samples: 200
      severities: [1, 3, 5]
      search: {samples: 20, budget: 60}
