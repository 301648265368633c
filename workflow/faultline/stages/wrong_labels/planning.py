"""What must hold before the sheet of suspects is written again."""

from functools import cache
from pathlib import Path

from faultline.auditing.plan import Plan
from faultline.auditing.stage import Preview
from faultline.config.scope import Scope
from faultline.data.cells import fold
from faultline.data.corrections import CORRECTION_COLUMNS, is_carried_over
from faultline.data.sheets import SampleFinder, SheetLine, refuse_to_overwrite
from faultline.models.spec import ModelSpec

_REMEDY = (
    "Move the sheet out of `results`, and add it to the dataset's `corrections`, as in "
    "`corrections: [first.csv, second.csv]`. If you mean to drop those corrections, delete it."
)


def preview(plan: Plan, scope: Scope, _: ModelSpec | None) -> Preview:
    """The last run's sheet repeats the corrections then in force. So this also stops a run whose
    files of corrections have lost some, or now put them on other samples."""

    @cache
    def finder(dataset: str) -> SampleFinder:
        return SampleFinder(plan.identified(dataset))

    @cache
    def answers(dataset: str) -> dict[int, set[str]]:
        by_row: dict[int, set[str]] = {}
        for line in plan.identified(dataset).corrections:
            by_row.setdefault(line.row, set()).add(fold(line.new))
        return by_row

    def holds(dataset: str, entry: SheetLine) -> bool:
        if (
            plan.is_generated(dataset)
            and not Path(str(plan.config.datasets[dataset].table)).exists()
        ):
            return is_carried_over(entry)
        rows = plan.identified(dataset).rows
        given = [
            answers(dataset).get(rows[i], set()) for i in finder(dataset).locate(entry).indices
        ]
        if is_carried_over(entry):  # its sample may have gone, or its correction have been revised
            return not given or any(given)
        return any(fold(entry.cells["corrected"]) in texts for texts in given)

    def kept(entry: SheetLine) -> bool:
        named = fold(entry.cells.get("dataset", ""))
        return any(
            holds(name, entry)
            for name, dataset in plan.config.datasets.items()
            if dataset.corrections and named in map(fold, [name, *dataset.corrections.dataset])
        )

    sheet = Path(plan.layout.results, scope.name, "wrong_labels.csv")
    refuse_to_overwrite(sheet, "corrected", _REMEDY, kept, CORRECTION_COLUMNS)
    return Preview()
