"""What an experiment adds to a config."""

from dataclasses import dataclass, field
from typing import Any

TABLE = "table.csv"


@dataclass(frozen=True)
class Case:
    """A folder of samples that a rule writes, with a table whose column `role` divides them."""

    writer: str
    sets: list[str]  # the public sets that it is drawn from
    settings: dict[str, Any] = field(default_factory=dict)


@dataclass
class Design:
    """The first three are spelled as in a config file."""

    models: dict[str, Any] = field(default_factory=dict)
    datasets: dict[str, Any] = field(default_factory=dict)
    audits: dict[str, Any] = field(default_factory=dict)
    cases: dict[str, Case] = field(default_factory=dict)

    def add_case(self, name: str, case: Case, columns: dict[str, dict[str, Any]]) -> None:
        """With a dataset NAME.ROLE for each role in `columns`."""
        self.cases[name] = case
        table = f"{{results}}/_data/{name}/{TABLE}"
        for role, own in columns.items():
            self.datasets[f"{name}.{role}"] = {
                "table": table,
                "columns": own,
                "where": {"role": role},
            }
