"""Which cells of the result tables an anonymous report may see, and what stands for the others.

A table declares its columns of users' text. Each is withheld unless it is listed here as public,
so a new one is safe until somebody has thought about it.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import pandas as pd

from faultline.config.schema import Config
from faultline.data.cells import fold
from faultline.data.datasets import MISSING
from faultline.data.samples import Samples
from faultline.data.subgroups import splits
from faultline.digests import text_digest

WITHHELD = "withheld"
MIN_IDS = 5  # of a subgroup that an anonymous report names

# Columns of names that the owner or an annotator gave, or of Faultline's own words. `table.column`
# stands for the column of that table alone.
PUBLIC = {
    # Datasets and their columns
    "dataset",
    "candidate",
    "other",
    "harmed",
    "test_set",
    "column",
    # Classes
    "class",
    "label",
    "predicted",
    "compare_predicted",
    "true_class",
    "predicted_class",
    "mix_class",
    "suggested",
    "target",
    "commonest_label",
    "commonest_class",
    # Periods
    "start",
    "onset",
    "end",
    "since",
    # Perturbations, layers and concepts
    "perturbation",
    "chain",
    "layer",
    "concept",
    "mechanism",
    "rule",
    "expected",
    "waiting_for",
    # Probes
    "probe",
    "family",
    "towards",
    # Faultline's own words
    "basis",
    "cause",
    "change",
    "experiment",
    "measure",
    "method",
    "metric",
    "note",
    "mechanisms/ledger.source",
}
# Public, but for the cells that name a private subgroup.
_SUBGROUP_COLUMNS = {
    "subgroup",
    "other_subgroup",
    "subject",
    "group",
    "among",
    "anonymous_description",
}
# Public where the samples are images or sounds, of which they tell only measured properties.
# Otherwise they quote words or cells.
_CONTENT_COLUMNS = {"feature", "changed"}
# What stands for a withheld cell where a sentence may show it. Any {} gets its number.
_STAND_INS = {
    "feature": "withheld phrase {}",
    "changed": "",
    "value": "a certain value (withheld)",
    "anonymous_description": "a group of samples whose description is withheld",
}


def find_private_subgroups(
    config: Config, datasets: Mapping[str, Samples]
) -> dict[str, frozenset[str]]:
    """By attribute, the values that could point to a person.

    Those are ids, paths and texts, and any value that only a few ids have. The second rule also
    catches a column of names or file names that the config does not declare.
    """
    frames = defaultdict[str, list[pd.DataFrame]](list)
    for name, samples in datasets.items():
        ids = _distinct_ids(name, samples) if samples.subgroups else []
        for attribute, cells in samples.subgroups.items():
            frames[attribute].append(pd.DataFrame({"value": cells, "id": ids}))

    identifying = _identifying_columns(config)
    private_subgroups = {}
    for attribute, parts in frames.items():
        n_ids = pd.concat(parts).groupby("value")["id"].nunique()
        values = n_ids.index if attribute in identifying else n_ids.index[n_ids < MIN_IDS]
        private_values = frozenset(values) - {MISSING}
        if private_values:
            private_subgroups[attribute] = private_values
    return private_subgroups


def _distinct_ids(dataset: str, samples: Samples) -> list[str]:
    """A row with no id stands alone, and is the same row in another dataset of its table."""
    ids = samples.ids or [""] * len(samples)
    table = samples.table or dataset
    return [
        fold(name) if name else f"\0{table} {row}"
        for name, row in zip(ids, samples.rows, strict=True)
    ]


def _identifying_columns(config: Config) -> set[str | None]:
    names: set[str | None] = set()
    for dataset in config.datasets.values():
        columns = dataset.columns
        names.update([columns.id, columns.path, columns.mask, *columns.texts])
    return names


@dataclass
class Withholding:
    """Equal cells get equal stand-ins, so that tables can still be grouped and joined."""

    columns: Mapping[str, str]  # each table's, as declared
    private_subgroups: Mapping[str, frozenset[str]]  # by attribute, the values that name somebody
    content_is_measured: bool  # the samples are images or sounds
    secret: str  # shuffles the numbers, which in the ids' own order would give the ids back
    # By column, the number of each withheld cell.
    _numbers: defaultdict[str, dict[str, int]] = field(default_factory=lambda: defaultdict(dict))

    def apply(self, name: str, table: pd.DataFrame) -> pd.DataFrame:
        """A copy of the table with this name, with stand-ins for its private cells."""
        # A column of text is declared as `name:text`, or is that of a subgroup attribute. Neither
        # has its bare name in the declaration.
        declared = self.columns.get(name, "").split()
        public = table.copy()
        for column in table.columns:
            is_text = column not in declared and not pd.api.types.is_numeric_dtype(table[column])
            is_public = column in PUBLIC or f"{name}.{column}" in PUBLIC
            if is_text and not is_public:
                public[column] = self._withhold(column, table[column])
        if name == "slices/slices":
            public["description"] = public["anonymous_description"]
            is_subgroup = table["cause"] == "subgroup"
            for column, rows in (("subgroup", is_subgroup), ("feature", ~is_subgroup)):
                public.loc[rows, "cause_name"] = self._withhold(column, table["cause_name"][rows])
        if name == "repair/targets":  # a finding's title can quote a text
            public["finding"] = [
                f"{row.kind.replace('_', ' ').capitalize()}: {row.subject or row.dataset}"
                for row in public.astype({"kind": str}).itertuples()
            ]
        return public

    def _withhold(self, column: str, cells: pd.Series) -> pd.Series:
        if column in ("subgroup", "subject"):
            return self._replace("subgroup", cells, self._is_private_subgroup)
        if column == "feature" and self.content_is_measured:
            return cells
        if column in _SUBGROUP_COLUMNS or (column in _CONTENT_COLUMNS and self.content_is_measured):
            return self._replace(column, cells, self._may_name_private_subgroup)
        return self._replace(column, cells, is_private=bool)

    def _private_attribute(self, subgroup: str) -> str | None:
        """The attribute of a private `attribute=value`. Either part can have a `=` of its own."""
        for attribute, values in self.private_subgroups.items():
            prefix = f"{attribute}="
            if subgroup.startswith(prefix) and subgroup.removeprefix(prefix) in values:
                return attribute
        parts = (part for pair in splits(subgroup) for part in pair)
        return next(filter(None, map(self._private_attribute, parts)), None)

    def _is_private_subgroup(self, subgroup: str) -> bool:
        return self._private_attribute(subgroup) is not None

    def _may_name_private_subgroup(self, text: str) -> bool:
        return any(value in text for values in self.private_subgroups.values() for value in values)

    def _replace(
        self, column: str, cells: pd.Series, is_private: Callable[[str], bool]
    ) -> pd.Series:
        private_cells = [cell for cell in cells.dropna().unique() if is_private(cell)]
        if not private_cells:
            return cells
        column = column.removeprefix("other_")  # a subgroup has one stand-in, in either column
        numbers = self._numbers[column]
        for cell in sorted(private_cells, key=lambda cell: text_digest([self.secret, cell])):
            numbers.setdefault(cell, len(numbers) + 1)
        stand_ins = {cell: self._stand_in(column, cell, numbers[cell]) for cell in private_cells}
        return cells.map(lambda cell: stand_ins.get(cell, cell))

    def _stand_in(self, column: str, cell: str, number: int) -> str:
        if column == "subgroup":
            return f"{self._private_attribute(cell)}={WITHHELD} {number}"
        return _STAND_INS.get(column, WITHHELD + " {}").format(number)
