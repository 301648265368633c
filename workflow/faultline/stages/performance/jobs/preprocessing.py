import json
from pathlib import Path

from faultline.data.samples import load_samples
from faultline.models.decision import Decision
from faultline.models.image_input import ImageInput
from faultline.models.inference import count_label_disagreements
from faultline.models.spec import load_spec
from faultline.stages.performance.conventions import convention_note, rank_conventions
from faultline.stages.performance.sanity import label_warning


def try_preprocessing(
    decision: Decision, spec: Path, samples: Path, warning: Path, threads: int
) -> None:
    model, data = load_spec(spec), load_samples(samples)
    decision.check(model)
    note = label_warning(*count_label_disagreements(model, decision, data))
    if isinstance(model.input, ImageInput) and (decision.truth(data) >= 0).any():
        note = (
            convention_note(rank_conventions(model, model.input, decision, data, threads)) or note
        )
    warning.write_text(json.dumps(note))
