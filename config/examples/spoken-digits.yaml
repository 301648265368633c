# Sounds: a network on log-mel spectrograms of spoken digits, which never hears one of the speakers.
#   faultline run config/examples/spoken-digits.yaml --config data=FOLDER
# Needs the extra `audio`. Data: the Free Spoken Digit Dataset and its contributors (CC BY-SA 4.0).
version: 1
results: results/examples
data: ../shared/data # holds spoken_digits/
download: results # where it goes if it does not

models:
  spoken:
    train: {dataset: speech_train, hidden: [256, 64]}
    classes: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
    audio: {rate: 8000, seconds: 1, log_mel: {mels: 32, window: 256, hop: 192}}

datasets:
  speech_train: &speech
    table: "{data}/spoken_digits/metadata.csv"
    columns: {path: path, label: label, subgroups: [speaker]}
    where: {speaker: {none_of: nicolas}}
    part: [0, 0.7]
  known_speakers: {<<: *speech, part: [0.7, 1]}
  new_speaker: {<<: *speech, where: {speaker: nicolas}, part: null}

audits:
  spoken_digits:
    model: spoken
    reference: known_speakers
    candidates: [new_speaker]
    shift: {}
    robustness:
      sampling: full # for whole curves
      bounds: speech_train
      custom:
        phone_call: {chain: [background_noise, clipping, mp3]}
      search: {guides: [margin, coverage]}
