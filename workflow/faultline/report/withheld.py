"""Which cells of the result tables an anonymous report may see, and what stands for the others.

A table declares its columns of users' text. Each is withheld unless it is listed here as public,
so a new one is safe until somebody has thought about it.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import pandas as pd

from faultline.digests import text_digest

WITHHELD = "withheld"
# They hold names that the owner or an annotator gave, or Faultline's own words. A name with a dot
# is of one table's column.
PUBLIC = {
    # Datasets and their columns
    "dataset", "candidate", "other", "harmed", "column",
    # Classes
    "class", "label", "predicted", "compare_predicted", "true_class", "predicted_class",
    "mix_class", "suggested", "target", "commonest_label", "commonest_class",
    # Periods
    "start", "onset", "end", "since",
    # Perturbations, layers and concepts
    "perturbation", "chain", "layer", "concept", "mechanism", "rule", "expected", "waiting_for",
    # Faultline's own words
    "basis", "cause", "change", "experiment", "measure", "method", "metric", "note",
    "mechanisms/ledger.source",
}  # fmt: skip
# Public, but for the cells that name a private subgroup.
OF_SUBGROUPS = {"subgroup", "subject", "group", "among", "anonymous_description"}
# Public where the samples are images or sounds, of which they tell only measured properties.
# Otherwise they quote words or cells.
OF_CONTENT = {"feature", "changed"}
# What stands for a withheld cell where a sentence may show it. Any {} gets its number.
_STAND_INS = {
    "feature": "withheld phrase {}",
    "changed": "",
    "value": "a certain value (withheld)",
    "anonymous_description": "a group of samples whose description is withheld",
}


@dataclass
class Withholding:
    """Equal cells get equal stand-ins, so that tables can still be grouped and joined."""

    columns: Mapping[str, str]  # each table's, as declared
    private_subgroups: Mapping[str, frozenset[str]]  # by attribute, the values that name somebody
    measured_content: bool  # the samples are images or sounds
    secret: str  # shuffles the numbers, which in the ids' own order would give the ids back
    _numbers: defaultdict[str, dict[str, int]] = field(default_factory=lambda: defaultdict(dict))

    def apply(self, name: str, table: pd.DataFrame) -> pd.DataFrame:
        # A column of text is declared as `name:text`, or is one of a subgroup attribute.
        plain = self.columns.get(name, "").split()
        cleared = table.copy()
        for column in table.columns:
            is_text = column not in plain and not pd.api.types.is_numeric_dtype(table[column])
            if is_text and not {column, f"{name}.{column}"} & PUBLIC:
                cleared[column] = self._cleared(column, table[column])
        if name == "slices/slices":
            cleared["description"] = cleared["anonymous_description"]
            of_subgroups = table["cause"] == "subgroup"
            for column, rows in (("subgroup", of_subgroups), ("feature", ~of_subgroups)):
                cleared.loc[rows, "cause_name"] = self._cleared(column, table["cause_name"][rows])
        if name == "repair/targets":  # a finding's title can quote a text
            cleared["finding"] = [
                f"{row.kind.replace('_', ' ').capitalize()}: {row.subject or row.dataset}"
                for row in cleared.astype({"kind": str}).itertuples()
            ]
        return cleared

    def _cleared(self, column: str, cells: pd.Series) -> pd.Series:
        if column in ("subgroup", "subject"):
            return self._replaced("subgroup", cells, self._is_private_subgroup)
        if column == "feature" and self.measured_content:
            return cells
        if column in OF_SUBGROUPS or (column in OF_CONTENT and self.measured_content):
            return self._replaced(column, cells, self._may_name_private_subgroup)
        return self._replaced(column, cells, bool)

    def _private_attribute(self, subgroup: str) -> str | None:
        """Of `attribute=value`, where either part can have a `=` of its own."""
        for attribute, values in self.private_subgroups.items():
            if subgroup.startswith(f"{attribute}=") and subgroup[len(attribute) + 1 :] in values:
                return attribute
        return None

    def _is_private_subgroup(self, subgroup: str) -> bool:
        return self._private_attribute(subgroup) is not None

    def _may_name_private_subgroup(self, text: str) -> bool:
        return any(value in text for values in self.private_subgroups.values() for value in values)

    def _replaced(
        self, column: str, cells: pd.Series, is_private: Callable[[str], bool]
    ) -> pd.Series:
        numbers = self._numbers[column]
        private = [cell for cell in cells.dropna().unique() if is_private(cell)]
        for cell in sorted(private, key=lambda cell: text_digest([self.secret, cell])):
            numbers.setdefault(cell, len(numbers) + 1)
        stand_ins = {cell: self._stand_in(column, cell, numbers[cell]) for cell in private}
        return cells.map(lambda cell: stand_ins.get(cell, cell)) if private else cells

    def _stand_in(self, column: str, cell: str, number: int) -> str:
        if column == "subgroup":
            return f"{self._private_attribute(cell)}={WITHHELD} {number}"
        return _STAND_INS.get(column, f"{WITHHELD} {{}}").format(number)
