version: 1
results: out
data: somewhere
seed: 3
models:
  own:
    path: "{data}/m.onnx"
    classes: [No, Yes]
    threshold: 0.4
    multi_label: true
    output: y
    scores: logits
    embedding: pool
    batch: 4
    provider: CPUExecutionProvider
    preprocess: {size: [224, 192], crop: 0.9, channels: bgr, layout: channels_last, divide_by: 1, mean: [1, 2, 3], std: 2}
  fitted:
    train: {dataset: old, backbone: b.onnx, layer: pool, hidden: [8], epochs: 3, l2: 2}
    classes: {file: classes.csv, column: name}
  stock: {pretrained: timm/resnet18.a1_in1k, classes: {file: classes.txt}}
  ear:
    path: "hf://owner/name/model.onnx"
    classes: [a, b]
    audio:
      rate: 8000
      seconds: 1
      log_mel: {mels: 20, window: 200, hop: 80, scale: slaney, floor: 0.001, time_first: true}
      mean: 1
      std: 2
  reader: {path: r.onnx, classes: [a, b], text: {tokenizer: t.json, max_tokens: 9}}
datasets:
  reviews: {table: r.csv, columns: {text: review}}
  old:
    table: old.xlsx
    sheet: Data
    columns: {path: file, label: sick, id: patient, subgroups: [age, sex], mask: m, box: [x, y, w, h]}
    label_is_index: false
    one_hot: {sex: [F, M]}
    bins: {age: [40, 60]}
    where: {age: {min: 18, max: 90}, site: [a, b], view: {any_of: AP, none_of: [PA]}}
    part: [0, 0.5]
    unreadable: skip
  stored: {embeddings: e.pkl, split: test}
audits:
  all_keys:
    model: own
    target: Yes
    reference: old
    candidates: [stored]
    regions: {triplets: 9, mix_subgroups: true, mix_classes: true, grid: dragen, tolerance: 0.02, steps: 9, shape: rectangle}
    shift:
      tests: [perturbation]
      distances: [persistence]
      calibration: published
      level: 0.01
      subsample: 99
      pairs: 9
      repeats: 9
      permutations: 99
      criterion: accuracy
      threshold: 0.9
    report: {images: 9, anonymous: true, compare: own}
    mechanisms:
      images: 9
      saliency: rise
      goal: subgroups
      classes: [Yes]
      attribute: sex
      expected: {Yes: ["claw (red) & tail"]}
      terms: {synonyms: {a: b}, kind_of: {b: c}, part_of: {d: [b]}}
      level: 0.01
      min_count: 3
      min_typicality: 0.3
      budget: 12.50
      prices: {expect: 1, annotate: 1, verify: 1, relate: 1, judge: 0.5}
      order: [annotate, judge]
      workers: {start: 2, most: 3, certainty: 0.9, gold: 1, minutes: 5}
      gold: [{operation: judge, about: [Yes, ruler], answer: no}]
      proposals: 2
      answers: kept
      knowledge: notes.json
      simulated: {truth: t.json, workers: 3, error: 0.2, vague: 0, precise: 0}
  sounds:
    model: ear
    reference: old
    robustness:
      perturbations: [echo, own, both]
      severities: [1, 5]
      samples: 9
      max_drop: 0.1
      saved_failures: 2
      custom:
        own: {function: "own.py:f"}
        both: {chain: [own, mp3], probability: 0.5}
      recordings: {short_noises: a, background_noise: b, impulse_response: c}
      bounds: old
      coverage: {unit: element, layers: [Conv], nc: 0.5, kmnc: 9, tknc: 1, tknp: 2, margin: 0}
      search: {samples: 3, budget: 9, length: 2, guides: [coverage]}
experiments:
  mechanisms: {seeds: 2, fallible: {error: 0.3}, orders: {short: [expect, annotate]}, starts: [2]}
