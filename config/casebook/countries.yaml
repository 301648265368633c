# DistilBERT's sentiment depends on the country that a sentence names, as its model card warns.
# Data: Kotzias et al., KDD 2015 (CC BY 4.0). Model: Hugging Face, after Sanh et al. (2019).
#   faultline run config/casebook/countries.yaml --config data=FOLDER
version: 1
results: results/casebook
data: ../shared/data # holds sentences/
download: results # where the data goes if it does not
experiments: {} # a study's rule turns the model's weights into ONNX, so run this from a checkout

models:
  distilbert:
    path: "{results}/_models/cases/distilbert-sst-2.onnx"
    classes: [negative, positive]
    text: {tokenizer: "hf://distilbert/distilbert-base-uncased/tokenizer.json"}

datasets:
  sentences:
    table: "{data}/sentences/sentences.csv"
    columns: {text: text, label: label, subgroups: [source]}
    label_is_index: true

audits:
  countries:
    model: distilbert
    reference: sentences
    slices: {}
    wrong_labels: {}
    shortcuts: {}
    probes: {builtin: [names, countries, groups, negation]}
    robustness: {}
