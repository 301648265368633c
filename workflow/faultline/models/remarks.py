"""What was passed over or guessed in reading a dataset for a model."""

from faultline.data.labels import Matcher
from faultline.data.samples import Samples
from faultline.models.decision import Decision
from faultline.models.row_input import RowInput
from faultline.models.spec import ModelSpec


def reading_remarks(
    samples: Samples, decision: Decision | None, spec: ModelSpec | None
) -> list[str]:
    """Those that depend on the model. The others are the samples' own."""
    found: list[str] = []
    if decision:
        matcher = Matcher(samples, decision.outputs)
        found += matcher.remarks(bool(decision.multi_label), decision.target)
    if spec and isinstance(spec.input, RowInput) and samples.features:
        found += spec.input.remarks(samples)
    return found
