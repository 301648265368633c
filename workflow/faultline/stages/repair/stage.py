"""The settings and the outputs of the repair stage."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

from pydantic import Field

from faultline.auditing.stage import CacheFile, Figure, Stage, Table, with_interval
from faultline.config.scope import Scope
from faultline.config.section import Name, Section
from faultline.deferred import deferred_imports
from faultline.errors import suggestion

with deferred_imports():
    from faultline.stages.repair.plan import preview
    from faultline.stages.repair.report import section

DELIVERY_FILE = "repair/written.json"


class Repair(Section):
    """Tries to mend what the findings show, and writes a new model if that is verified."""

    margin: float = Field(default=0.02, ge=0, lt=1)
    """The balanced accuracy that a repair may cost on any dataset. 0.02 is 2 percentage points."""
    hold_out: list[Name] = []
    """Labelled candidates that are kept for a final test. No repair is fitted on them or chosen by
    them."""


@dataclass(frozen=True)
class Delivery:
    """What the job did about the model's file. That is no declared output, as it may be absent."""

    model: bool  # whether it was written
    beside: list[str]  # the names of the files that came with it
    problem: str = ""  # why a verified repair was not written

    def save(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self)))

    @staticmethod
    def load(path: Path) -> "Delivery":
        return Delivery(**json.loads(path.read_bytes()))


def repaired_model_file(scope: Scope) -> Path:
    return Path(scope.config.results, scope.name, "repair", "model.onnx")


def _find_unmet_need(scope: Scope) -> str:
    if not (scope.has_scores and scope.audit.reference in scope.labelled):
        return "a model's scores, and a reference with `columns.label`"
    if not scope.one_task:
        return "a `target`, which names one class of the multi-label model"
    return ""


def _find_problems(scope: Scope) -> Iterator[str]:
    labelled = [name for name in scope.scored_candidates if name in scope.labelled]
    for name in scope.settings(Repair).hold_out:
        if name in labelled:
            continue
        remedy = "Add it to `candidates`, with its labels."
        if labelled:
            remedy = suggestion(name, labelled)
        yield f"repair.hold_out: {name!r} is no labelled candidate. {remedy}"

    # A repair replaces the model in this folder, and the files that come with it too.
    folder = repaired_model_file(scope).resolve().parent
    for name, model in scope.config.models.items():
        tokenizer = model.text.tokenizer if model.text else None
        for path in (model.path, tokenizer):
            if path and Path(path).resolve().parent == folder:
                yield (
                    f"repair: would replace the files of models.{name}. Copy {path} and what comes "
                    "with it to a folder outside `results`, and name the copy."
                )


_CHANGE_COLUMNS = f"before after {with_interval('difference')} verdict"

STAGE = Stage(
    name="repair",
    topic="A repair of the model",
    question="fix",
    settings=Repair,
    needs=_find_unmet_need,
    problems=_find_problems,
    outputs=[
        Table(
            "repair/results",
            f"dataset:text metric:text class:text n {_CHANGE_COLUMNS} judged",
            shareable=True,
        ),
        Table(
            "repair/targets",
            f"finding:text kind dataset:text subject:text labelled metric:text n {_CHANGE_COLUMNS} "
            "more_labels",
            shareable=True,
        ),
        Table(
            "repair/attempts",
            "method targets gain p_value harmed:text verified kept changed_predictions",
            shareable=True,
        ),
        Table("repair/fitted", "dataset:text row id:text"),
        Table("repair/correction", "class:text slope bias", shareable=True),
        Table(
            "repair/thresholds",
            "dataset:text threshold method verified flagged_before flagged_after recall_before "
            "recall_after specificity_before specificity_after",
            shareable=True,
        ),
        Figure("repair/changes", shareable=True),
        CacheFile(DELIVERY_FILE),
    ],
    preview=preview,
    section=section,
)
