import json
from pathlib import Path

from faultline.data.samples import load_samples
from faultline.models.conventions import advice, rank_conventions
from faultline.models.decision import Decision
from faultline.models.image_input import ImageInput
from faultline.models.spec import load_spec


def try_preprocessing(
    decision: Decision, spec: Path, samples: Path, warning: Path, threads: int
) -> None:
    model, data, sentence = load_spec(spec), load_samples(samples), None
    decision.check(model)
    if isinstance(model.input, ImageInput) and (decision.truth(data) >= 0).any():
        sentence = advice(rank_conventions(model, model.input, decision, data, threads))
    warning.write_text(json.dumps(sentence))
