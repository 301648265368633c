# A rare finding, and what a threshold costs: a pleural effusion head on ResNet-18.
#   faultline run config/examples/effusion.yaml
# Data: ChestX-ray14, NIH Clinical Center (Wang et al., CVPR 2017). Its labels were mined from reports.
version: 1
results: results/effusion
data: ../shared/data # holds cxr_nih/
download: results # where it goes if it does not

models:
  head: &head
    train: {dataset: train, backbone: timm/resnet18.a1_in1k, l2: 300}
    classes: [none, effusion]
    preprocess: {size: [128, 128]}
  screening:
    <<: *head
    threshold: {recall: 0.9, dataset: tuning}

datasets: # three parts that share no patient
  train: &nih
    table: "{data}/cxr_nih/metadata.csv"
    columns: {label: effusion, id: patient_id, subgroups: [view, sex]}
    label_is_index: true
    part: [0, 0.4]
  tuning: {<<: *nih, part: [0.4, 0.6]}
  test: {<<: *nih, part: [0.6, 1]}

audits:
  default_threshold:
    model: head
    reference: test
  screening:
    model: screening
    reference: test
    compare: head
    require:
      - {metric: recall, class: effusion, at_least: 0.8, by: [view, sex]}
      - {metric: specificity, class: effusion, at_least: 0.5, by: [view, sex]}
