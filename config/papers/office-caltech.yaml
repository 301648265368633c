# One more dataset for the shift paper's tables, as a block that is laid over its config.
#   faultline run config/papers/shift-real.yaml --configfile config/papers/office-caltech.yaml
# Add `--config only=office` for this dataset alone, and `data=FOLDER` if FOLDER holds office_caltech/.
# Data: Office-Caltech (Gong et al., CVPR 2012).
models:
  office:
    train: {dataset: products_train, backbone: timm/resnet18.a1_in1k, l2: 100}
    classes: [backpack, bike, calculator, headphones, keyboard, laptop_computer, monitor, mouse, mug, projector]
    preprocess: {size: 128}

datasets:
  products_train: &photos
    table: "{data}/office_caltech/metadata.csv"
    columns: {label: label}
    where: {domain: amazon}
    part: [0, 0.5]
  products: {<<: *photos, part: [0.5, 1]}
  caltech: {<<: *photos, where: {domain: caltech}, part: null}
  webcam: {<<: *photos, where: {domain: webcam}, part: null}
  dslr: {<<: *photos, where: {domain: dslr}, part: null}

audits:
  office: {model: office, reference: products, candidates: [caltech, webcam, dslr]}
