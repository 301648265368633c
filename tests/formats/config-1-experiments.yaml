version: 1
download: kept
mirror: http://127.0.0.1:8000
shard_size: 2048
quick: true
if_quick: {experiments: {faults: {seeds: 1}}}
datasets:
  old: {embeddings: old.npy}
  new: {embeddings: new.npz, columns: {label: labels}}
audits:
  stored: {reference: old, candidates: [new], shift: {}}
experiments:
  shift:
    options: {distances: [energy]}
    folder: "{data}/wilds"
    trials: 3
    points: 100
    ablation: stored
    concentrations: 5
  regions: {xray_seeds: 1, xray_size: 64, xray_triplets: 5, digit_models: 2, digit_triplets: 9}
  faults: {seeds: 2, strengths: [weak, strong], controls: 2}
