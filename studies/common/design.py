"""The models, datasets and audits that a study adds to a config."""

from dataclasses import dataclass, field
from typing import Any

# A section of a config, spelled as in the YAML file.
Keys = dict[str, Any]

CASE_TABLE = "table.csv"


@dataclass(frozen=True)
class Case:
    """A folder of samples that the rule `write_case` draws from public sets.

    The column `role` of its table divides it into datasets.
    """

    writer: str  # a key of `studies.cases.WRITERS`
    public_sets: list[str]
    settings: dict[str, object] = field(default_factory=dict)


def case_path(name: str, file: str = CASE_TABLE) -> str:
    """The path of a case's file, as a config spells it."""
    return f"{{results}}/_data/{name}/{file}"


@dataclass
class Design:
    models: dict[str, Keys] = field(default_factory=dict)
    datasets: dict[str, Keys] = field(default_factory=dict)
    audits: dict[str, Keys] = field(default_factory=dict)
    extended_audits: dict[str, Keys] = field(default_factory=dict)  # keys for the config's own
    cases: dict[str, Case] = field(default_factory=dict)

    def add_case(self, name: str, case: Case, columns_by_role: dict[str, Keys]) -> None:
        """Add the case, and a dataset NAME.ROLE for each role."""
        self.cases[name] = case
        for role, columns in columns_by_role.items():
            self.datasets[f"{name}.{role}"] = {
                "table": case_path(name),
                "columns": columns,
                "where": {"role": role},
            }
