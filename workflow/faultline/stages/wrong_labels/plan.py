"""The check that writing wrong_labels.csv again loses none of the user's corrections."""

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
    """Refuse to overwrite a sheet with corrections that the config's files do not hold.

    The last run's sheet repeats the corrections then in force. So this also stops a run whose
    files of corrections have lost some, or now put them on other samples.
    """

    @cache
    def finder(dataset: str) -> SampleFinder:
        return SampleFinder(plan.samples_with_identities(dataset))

    @cache
    def corrections_by_row(dataset: str) -> dict[int, set[str]]:
        by_row: dict[int, set[str]] = {}
        for correction in plan.samples_with_identities(dataset).corrections:
            by_row.setdefault(correction.row, set()).add(fold(correction.new))
        return by_row

    def is_saved_in(dataset: str, line: SheetLine) -> bool:
        table = Path(str(plan.config.datasets[dataset].table))
        if plan.is_generated(dataset) and not table.exists():
            return is_carried_over(line)
        rows = plan.samples_with_identities(dataset).rows
        saved = [
            corrections_by_row(dataset).get(rows[index], set())
            for index in finder(dataset).locate(line).indices
        ]
        if is_carried_over(line):  # its sample may have gone, or its correction have been revised
            return not saved or any(saved)
        return any(fold(line.cells["corrected"]) in labels for labels in saved)

    def is_saved(line: SheetLine) -> bool:
        named_dataset = fold(line.cells.get("dataset", ""))
        for name, dataset in plan.config.datasets.items():
            if not dataset.corrections:
                continue
            aliases = [fold(alias) for alias in (name, *dataset.corrections.dataset)]
            if named_dataset in aliases and is_saved_in(name, line):
                return True
        return False

    sheet = Path(plan.layout.results, scope.name, "wrong_labels.csv")
    refuse_to_overwrite(sheet, "corrected", _REMEDY, is_saved, CORRECTION_COLUMNS)
    return Preview()
