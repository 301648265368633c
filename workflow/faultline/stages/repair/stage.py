from collections.abc import Iterator
from pathlib import Path

from faultline.auditing.stage import CacheFile, Figure, Stage, Table, with_interval
from faultline.config.scope import Scope
from faultline.deferred import deferred_imports
from faultline.errors import suggestion
from faultline.stages.repair.config import Repair

with deferred_imports():
    from faultline.stages.repair.planning import preview
    from faultline.stages.repair.section import section


WRITTEN = "repair/written.json"
_CHANGE = f"before after {with_interval('difference')} verdict"


def model_file(scope: Scope) -> Path:
    return Path(scope.config.results, scope.name, "repair", "model.onnx")


def _needs(scope: Scope) -> str:
    if not (scope.has_scores and scope.audit.reference in scope.labelled):
        return "a model's scores, and a reference with `columns.label`"
    return "" if scope.one_task else "a `target`, which names one class of the multi-label model"


def _problems(scope: Scope) -> Iterator[str]:
    known = [name for name in scope.scored_candidates if name in scope.labelled]
    for name in (name for name in scope.settings(Repair).hold_out if name not in known):
        remedy = suggestion(name, known) if known else "Add it to `candidates`, with its labels."
        yield f"repair.hold_out: {name!r} is no labelled candidate. {remedy}"
    folder = model_file(scope).resolve().parent  # a repair replaces the shipped files there too
    for name, model in scope.config.models.items():
        tokenizer = model.text.tokenizer if model.text else None
        for path in filter(None, [model.path, tokenizer]):
            if Path(path).resolve().parent == folder:
                yield (
                    f"repair: would replace the files of models.{name}. Copy {path} and what comes "
                    "with it to a folder outside `results`, and name the copy."
                )


STAGE = Stage(
    name="repair",
    topic="A repair of the model",
    question="fix",
    settings=Repair,
    needs=_needs,
    problems=_problems,
    outputs=[
        Table(
            "repair/results",
            f"dataset:text metric:text class:text n {_CHANGE} judged",
            shareable=True,
        ),
        Table(
            "repair/targets",
            f"finding:text kind dataset:text subject:text labelled metric:text n {_CHANGE} "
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
        Figure("repair/changes", shareable=True),
        CacheFile(WRITTEN),
    ],
    preview=preview,
    section=section,
)
