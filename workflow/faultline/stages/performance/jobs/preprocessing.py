import json
from pathlib import Path

from faultline.core.data.samples import load_samples
from faultline.core.models.decision import Decision
from faultline.core.models.image_input import ImageInput
from faultline.core.models.own_labels import contradicted
from faultline.core.models.spec import load_spec
from faultline.stages.performance.conventions import advice, rank_conventions
from faultline.stages.performance.sanity import WiringNote, label_warning


def try_preprocessing(
    decision: Decision, spec: Path, samples: Path, warning: Path, threads: int
) -> None:
    model, data, sentence = load_spec(spec), load_samples(samples), None
    decision.check(model)
    if isinstance(model.input, ImageInput) and (decision.truth(data) >= 0).any():
        sentence = advice(rank_conventions(model, model.input, decision, data, threads))
    note = WiringNote(sentence) if sentence else label_warning(*contradicted(model, decision, data))
    warning.write_text(json.dumps(note))
