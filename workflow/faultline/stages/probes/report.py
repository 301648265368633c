"""The report's section on probes, with some failed cases before and after their edit."""

from collections.abc import Iterator
from dataclasses import asdict

from pydantic import TypeAdapter

from faultline.auditing.blocks import Block, Card, Cell, Section, linked, percent, shown, table
from faultline.auditing.cases import Case, load_cases
from faultline.auditing.explorer import Explorer, records
from faultline.auditing.findings import Finding
from faultline.auditing.plan import Plan
from faultline.auditing.results import Results
from faultline.errors import joined
from faultline.stages.probes.findings import describe_outcome
from faultline.stages.probes.pairs import PAIRS_FAMILY

EXAMPLES_FORMAT = TypeAdapter(dict[str, list[Card]])  # by probe
_EXPLANATION = (
    "A probe edits samples in a way whose right effect is known. Its sham is an edit of about the "
    "same size that should change nothing, so that mere fragility does not count."
)


def _load_examples(results: Results) -> dict[str, list[Card]]:
    file = results.cache_file("probes/examples.json")
    return EXAMPLES_FORMAT.validate_json(file.read_bytes()) if file else {}


def section(results: Results) -> Section | None:
    outcomes = results.table("probes/results").query("verdict != 'untested'")
    if outcomes.empty:
        return None
    examples = _load_examples(results)
    columns: dict[str, str | Cell] = {
        "Probe": "probe",
        "Cases": "n",
        "Failures": shown("failure_rate", percent),
        "With a sham": shown("sham_rate", percent),
        "Verdict": "verdict",
    }
    listed = table("probes/results.csv", outcomes, columns)
    listed = linked(listed, outcomes, 0, lambda row: {"view": "probes", "probe": row["probe"]})
    blocks = [Block("Does the model behave as it should?", [_EXPLANATION], table=listed)]
    for _, row in outcomes.query("verdict == 'failed'").iterrows():
        sentence = describe_outcome(row, with_words=not results.is_anonymous)
        cards = examples.get(row["probe"], [])
        blocks.append(Block(f"How does “{row['probe']}” fail?", [sentence], cards=cards))
    verdicts = [
        f"{verdict.capitalize()}: {joined(list(rows['probe']), 8)}."
        for verdict, rows in outcomes.groupby("verdict")
    ]
    return Section("Probes", verdicts, blocks)


def view(results: Results, explorer: Explorer) -> list[dict[str, object]]:
    """For each probe, its failed cases and a few of them in full."""
    examples = _load_examples(results)
    failures = results.table("probes/cases").query("failed == True")
    views = []
    for _, row in results.table("probes/results").query("verdict != 'untested'").iterrows():
        rows = failures[failures["probe"] == row["probe"]]
        cases = records(rows[["row", "original", "edited", "predicted", "edited_predicted"]])
        if not row["family"].startswith(PAIRS_FAMILY):  # whose rows are of another dataset
            of_rows = [case for case in cases if case["row"] is not None]
            indices = explorer.indices([case["row"] for case in of_rows], results.reference)
            for case, index in zip(of_rows, indices, strict=True):
                case["sample"] = index
        views.append(
            {
                "name": row["probe"],
                "verdict": row["verdict"],
                "sentence": describe_outcome(row, with_words=True),
                "n": int(row["n"]),
                "cases": cases,
                "examples": [asdict(card) for card in examples.get(row["probe"], [])],
            }
        )
    return views


def edited_cases(_: Plan, results: Results, finding: Finding) -> Iterator[Case]:
    """Of all the probes of its family that failed."""
    failures = load_cases(results.cache_file("probes/failures.json"))
    outcomes = results.table("probes/results").query("verdict == 'failed'").set_index("probe")
    for probe in outcomes.index[outcomes["family"] == outcomes["family"][finding.subject]]:
        yield from failures[probe]
