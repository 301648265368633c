from collections.abc import Iterator
from pathlib import Path

from faultline.auditing.stage import CacheFile, Sheet, Stage, Table, with_interval
from faultline.config.scope import Scope
from faultline.deferred import deferred_imports
from faultline.stages.labelling.config import Labelling
from faultline.stages.labelling.request import FILE

with deferred_imports():
    from faultline.stages.labelling.findings import findings
    from faultline.stages.labelling.planning import preview
    from faultline.stages.labelling.section import section


def _problems(scope: Scope) -> Iterator[str]:
    if (
        scope.settings(Labelling)
        .store.resolve()
        .is_relative_to(Path(scope.config.results).resolve())
    ):
        yield (
            "labelling.answers: lies inside `results`, where a clean-up would delete people's "
            "work. Move one of them."
        )


_MEASURES = with_interval(
    "accuracy", "balanced_accuracy", "recall", "specificity", "precision", "npv"
)


STAGE = Stage(
    name="labelling",
    topic="Accuracy on new data, from a few labels",
    question="new",
    settings=Labelling,
    first=True,
    needs=lambda scope: scope.lacks_new_data(),
    problems=_problems,
    outputs=[
        Sheet("labelling"),
        Table("labelled_samples", "dataset:text row label:text predicted:text weight"),
        Table(
            "labelled_measures",
            f"dataset:text subgroup:text class:text n {_MEASURES}",
            shareable=True,
        ),
        Table(
            "labelled_verdicts",
            f"candidate:text waiting answered labelled {with_interval('accuracy')} class:text "
            f"measure:text value others_value {with_interval('gap')} verdict severity more_labels",
            shareable=True,
        ),
        Table("label_conflicts", "dataset:text row label:text table_label:text"),
        CacheFile(FILE),
    ],
    preview=preview,
    findings=findings,
    section=section,
)
