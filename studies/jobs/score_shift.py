import json
from pathlib import Path

import pandas as pd

from faultline.auditing.tables import TableFile, read_result, write_result
from studies.experiments import shift_scores
from studies.experiments.tables import write_both


def score_shift(
    tested: list[tuple[str, str]],
    scored: list[str],
    results: list[Path],
    performance: list[TableFile],
    trials: list[Path],
    tests: list[Path],
    rates: list[Path],
    scatter: Path,
    verdicts: Path,
) -> None:
    """`tested` has the audit and reference of each result; `scored` the audits with a model."""
    found = [
        {"data": audit, "reference": reference} | json.loads(path.read_bytes())
        for (audit, reference), path in zip(tested, results, strict=True)
    ]
    scores = {
        (audit, row.dataset): row.accuracy
        for audit, own in zip(scored, performance, strict=True)
        for row in own.read().query("subgroup == 'all'").itertuples()
    }
    table = shift_scores.rates(pd.DataFrame(r for f in trials for r in json.loads(f.read_bytes())))
    write_both(shift_scores.paper_table(found, scores), tests)
    write_both(table, rates)
    write_result(shift_scores.scatter(found), scatter)
    verdicts.write_text(json.dumps({"warnings": [], "verdicts": shift_scores.verdicts_of(table)}))


def join_ablation(parts: list[Path], table: Path) -> None:
    write_result(pd.concat(map(read_result, parts)), table)
