"""The report's section on slices."""

from faultline.auditing.blocks import (
    Block,
    Cell,
    Section,
    counted,
    linked,
    percent,
    points,
    ranged,
    shown,
    table,
    yes_no,
)
from faultline.auditing.results import Results
from faultline.stages.slices.wording import cause_of, in_full


def section(results: Results) -> Section | None:
    rows, growth = results.table("slices/slices"), results.table("slices/growth")
    counts, searched = rows["dataset"].value_counts(), results.table("slices/searched")
    verdicts = [
        f"{name} has {counted(counts[name], 'weak slice')}."
        if name in counts
        else f"No weak slice was confirmed in {name}."
        for name in searched["dataset"][searched["searched_errors"] > 0]
    ]
    if rows.empty:
        return Section("Slices", verdicts, []) if verdicts else None
    columns: dict[str, str | Cell] = {
        "Slice": "slice",
        "Dataset": "dataset",
        "Samples": lambda row: f"{row['n']:,} {row['description']}",
        "Accuracy": shown("accuracy", percent),
        "The rest": shown("others_accuracy", percent),
        "Gap on unseen ids, in points": ranged("gap", "gap_low", "gap_high", points),
        "Known cause": cause_of,
    }
    blocks = [
        Block(
            "On which groups of samples is it worse?",
            [
                f"Slice {row['slice']} is {row['description']}. {in_full(row, growth)}"
                for _, row in rows.head(3).iterrows()
            ],
            results.figure("slices/slices"),
            "Each slice was found on half of the ids, and confirmed on the other half.",
            linked(
                table("slices/slices.csv", rows, columns),
                rows,
                2,
                lambda row: {"view": "slices", "slice": str(row["slice"])},
            ),
        )
    ]
    if len(growth):
        columns = {
            "Slice": "slice",
            "Candidate": "candidate",
            "Share of the reference": shown("reference_share", percent),
            "Share of the candidate": shown("share", percent),
            "Grown": shown("grown", yes_no),
        }
        grown = [
            f"Slice {r.slice} has grown in {r.candidate}." for r in growth.itertuples() if r.grown
        ]
        blocks.append(
            Block(
                "Have the reference's weak slices grown in new data?",
                grown or ["None has clearly grown."],
                table=table("slices/growth.csv", growth, columns),
            )
        )
    return Section("Slices", verdicts, blocks)
