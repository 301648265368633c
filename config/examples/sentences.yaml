# Texts: a sentiment head on MiniLM, fitted on reviews from one site and tried on two more.
#   faultline run config/examples/sentences.yaml --config data=FOLDER
# Needs the extra `text`. Data: Kotzias et al., KDD 2015 (CC BY 4.0). Model: Wang et al. (2020),
# as trained by Sentence Transformers and exported by Xenova.
version: 1
results: results/examples
data: ../shared/data # holds sentences/
download: results # where it goes if it does not

models:
  sentiment:
    train: {dataset: amazon_train, backbone: "hf://Xenova/all-MiniLM-L6-v2/onnx/model.onnx", l2: 100}
    classes: [negative, positive]
    text: {tokenizer: "hf://Xenova/all-MiniLM-L6-v2/tokenizer.json"}

datasets:
  amazon_train: &reviews
    table: "{data}/sentences/sentences.csv"
    columns: {text: text, label: label, subgroups: [label]}
    label_is_index: true
    where: {source: amazon}
    part: [0, 0.6]
  amazon: {<<: *reviews, part: [0.6, 1]}
  imdb: {<<: *reviews, where: {source: imdb}, part: null}
  yelp: {<<: *reviews, where: {source: yelp}, part: null}

audits:
  sentences:
    model: sentiment
    reference: amazon
    candidates: [imdb, yelp]
    shift: {}
    robustness:
      search: {guides: [margin, coverage]}
