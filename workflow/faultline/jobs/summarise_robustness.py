from pathlib import Path

from faultline.config.robustness import Criteria
from faultline.data.results import write_result
from faultline.jobs.perturbing import Choice, load_calculators
from faultline.robustness.outcomes import ALL, load_outcomes
from faultline.robustness.summary import breaking_points, summarise


def summarise_robustness(
    choice: Choice,
    criteria: Criteria,
    max_drop: float,
    samples: Path,
    bounds: Path,
    outcomes: list[Path],
    summary: Path,
    subgroups: Path,
    breaking: Path,
) -> None:
    chosen = choice.select(samples)
    found = load_outcomes(outcomes, *load_calculators(bounds, criteria))
    table = summarise(found, chosen.truth, chosen.ids, chosen.subgroups())
    write_result(table[table["subgroup"] == ALL].drop(columns="subgroup"), summary)
    write_result(table, subgroups)
    write_result(breaking_points(table, max_drop), breaking)
