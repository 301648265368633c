# The table of Betthauser et al., arXiv 2202.02339, for shifts between hospitals, sites and speakers.
#   faultline run config/papers/shift-real.yaml
# Add `--config quick=true` for a trial. Needs the extras `audio` and `text`.
# Data: ChestX-ray14, NIH Clinical Center (Wang et al., CVPR 2017); the COVID-19 image repository of
# Hannover Medical School (CC BY 3.0); Kotzias et al., KDD 2015 (CC BY 4.0); the Free Spoken Digit
# Dataset and its contributors (CC BY-SA 4.0).
version: 1
results: results/shift-real
download: results
seed: 0

experiments:
  shift:
    options: {distances: [energy, local_energy, persistence], subsample: 250}

models:
  sex:
    train: {dataset: nih_train, backbone: timm/resnet18.a1_in1k, l2: 100}
    classes: [F, M]
    preprocess: {size: 128}
  sentiment:
    train: {dataset: amazon_train, backbone: "hf://Xenova/all-MiniLM-L6-v2/onnx/model.onnx", l2: 100}
    classes: [negative, positive]
    text: {tokenizer: "hf://Xenova/all-MiniLM-L6-v2/tokenizer.json"}
  spoken:
    train: {dataset: speech_train, hidden: [256, 64]}
    classes: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
    audio: {rate: 8000, seconds: 1, log_mel: {mels: 32, window: 256, hop: 192}}

datasets:
  nih_train: &xrays
    table: "{data}/cxr_nih/metadata.csv"
    columns: {label: sex, id: patient_id}
    part: [0, 0.6]
  nih: {<<: *xrays, part: [0.6, 1]}
  hannover: {<<: *xrays, table: "{data}/cxr_hannover/metadata.csv", part: null}
  amazon_train: &reviews
    table: "{data}/sentences/sentences.csv"
    columns: {text: text, label: label}
    label_is_index: true
    where: {source: amazon}
    part: [0, 0.6]
  amazon: {<<: *reviews, part: [0.6, 1]}
  imdb: {<<: *reviews, where: {source: imdb}, part: null}
  yelp: {<<: *reviews, where: {source: yelp}, part: null}
  speech_train: &speech
    table: "{data}/spoken_digits/metadata.csv"
    columns: {label: label}
    where: {speaker: {none_of: nicolas}}
    part: [0, 0.7]
  known_speakers: {<<: *speech, part: [0.7, 1]}
  new_speaker: {<<: *speech, where: {speaker: nicolas}, part: null}

audits:
  xrays: {model: sex, reference: nih, candidates: [hannover]}
  sentences: {model: sentiment, reference: amazon, candidates: [imdb, yelp]}
  speech: {model: spoken, reference: known_speakers, candidates: [new_speaker]}

if_quick:
  experiments:
    shift:
      options: {distances: [energy], subsample: 60, pairs: 5, repeats: 3}
      trials: 1
      points: 60
  models: {sex: {preprocess: {size: 32}}}
  datasets:
    amazon_train: {part: [0, 0.1]}
    amazon: {part: [0.9, 1]}
    imdb: {part: [0, 0.1]}
    speech_train: {part: [0, 0.1]}
  audits: {sentences: {candidates: [imdb]}}
