"""The report's section on changes over time."""

from faultline.auditing.blocks import Block, Cell, Section, counted, percent, shown, table
from faultline.auditing.results import Results
from faultline.stages.monitor.findings import in_full


def section(results: Results) -> Section | None:
    if (rows := results.table("monitor/windows")).empty:
        return None
    verdicts = []
    for name, own in rows.groupby("candidate", sort=False):
        counts = ", ".join(
            f"{count} {state}" for state, count in own["state"].value_counts().items()
        )
        last = own.iloc[-1]
        state = (
            "has too few samples or labels to tell"
            if last["state"] == "undecided"
            else f"is {last['state']}"
        )
        verdicts.append(
            f"{name} has {counted(len(own), 'window')}: {counts}. The latest, from "
            f"{last['start']}, {state}."
        )
    columns: dict[str, str | Cell] = {
        "Candidate": "candidate",
        "From": "start",
        "Samples": "n",
        "State": "state",
        "Estimated accuracy": shown("estimate", percent),
        "Labels": "labelled",
        "Accuracy": shown("accuracy", percent),
    }
    tolerance = 100 * results.audit["monitor"]["tolerance"]
    block = Block(
        "When was it harmed?",
        [in_full(row) for _, row in results.table("monitor/episodes").tail(6).iterrows()]
        or ["No window shows clear harm."],
        results.figure("monitor/timeline"),
        f"A window is harmed where accuracy or a class's recall is clearly down by more than "
        f"{tolerance:g} points. One of under 100 samples is judged together with those just "
        f"before it.",
        table("monitor/windows.csv", rows[::-1], columns),
    )
    return Section("Over time", verdicts, [block], lead=verdicts[:2])
