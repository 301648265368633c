# A model that was fitted on film reviews, and the same reviews after people edited them to turn their
# sentiment. Data: Kaushik, Hovy and Lipton (ICLR 2020; Apache 2.0). Backbone: MiniLM (Wang et al., 2020).
#   faultline run config/casebook/edited-reviews.yaml --config data=FOLDER
version: 1
results: results/casebook
data: ../shared/data # holds counterfactual_reviews/

models:
  reviews:
    train: {dataset: reviews_train, backbone: "hf://Xenova/all-MiniLM-L6-v2/onnx/model.onnx", l2: 100}
    classes: [Negative, Positive]
    text: {tokenizer: "hf://Xenova/all-MiniLM-L6-v2/tokenizer.json"}

datasets:
  reviews_train: &reviews
    table: "{data}/counterfactual_reviews/reviews.csv"
    columns: {text: text, label: label, id: pair}
    where: {version: original}
    part: [0, 0.5]
  reviews: {<<: *reviews, part: [0.5, 1]}
  review_pairs: {<<: *reviews, where: {}, part: [0.5, 1]}

audits:
  edited_reviews:
    model: reviews
    reference: reviews
    slices: {}
    wrong_labels: {}
    shortcuts: {}
    probes: {builtin: [names, countries, groups, negation], pairs: review_pairs}
    robustness: {}
