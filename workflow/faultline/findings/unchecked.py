"""What an audit did not check, so that a short list of findings is not overrated."""

from collections.abc import Iterator
from typing import Any

from faultline.findings.finding import Results
from faultline.findings.leakage import MOST_PAIRS
from faultline.models.sanity import is_doubt

_STAGES = {
    "shift": "Shift on new data",
    "regions": "The class that the model falls back on",
    "robustness": "Robustness to everyday changes",
    "mechanisms": "Shortcuts",
}


def unchecked(
    results: Results, record: dict[str, Any], audit: dict[str, Any], warnings: list[str]
) -> Iterator[str]:
    config, names = record["config"], list(record["samples"])
    kind = record["model"] and record["model"]["input"]["kind"]
    for stage, topic in _STAGES.items():
        if stage in results.stages:
            continue
        if stage in ("regions", "mechanisms") and kind != "image":
            yield f"{topic}: this needs a model of images."
        elif not (kind if stage == "robustness" else results.reference):
            yield f"{topic}: this needs a model and its samples."
        else:
            more = ", and `candidates`" * (stage == "shift" and not audit["candidates"])
            yield f"{topic}: add `{stage}: {{}}` to the audit{more}."
    yield from filter(is_doubt, warnings)
    if "shift" in results.stages:
        tests = results.table("shift/tests")
        if audit["shift"]["calibration"] == "published":
            yield "Shift: `calibration: published` raises too many false alarms for findings."
        for name, decided in tests.groupby("candidate")["shifted"].count().items():
            if not decided:
                yield f"Shift in {name}: it has too few ids."
    if "mechanisms" in results.stages:
        status = results.table("mechanisms/status").iloc[0]
        if not (status["decided"] and status["goal"] == "shortcuts"):
            yield "Shortcuts are not ruled out: annotation is incomplete, or has another goal."
    if "model" not in results.stages:
        yield "Accuracy, subgroups, preprocessing and duplicate samples: these need a model."
        return
    scored = results.table("performance")
    whole = scored.query("subgroup == 'all'")
    lacking = {
        "Accuracy on {}: it has no labels.": whole.query("n == 0")["dataset"],
        "Subgroups of {}: set `columns.subgroups`.": whole.query("n > 0")["dataset"].loc[
            lambda own: ~own.isin(scored.query("subgroup != 'all'")["dataset"])
        ],
        "Shared ids in {}: set `columns.id`, if samples can belong together.": [
            name for name in names if not config["datasets"][name]["columns"]["id"]
        ],
    }
    yield from (text.format(", ".join(own)) for text, own in lacking.items() if len(own))
    if not config["models"][audit["model"]]["train"]:
        yield "Leakage from the training data: to check it, list that as a candidate."
    if max(record["samples"].values()) ** 2 > MOST_PAIRS:
        yield "Near-duplicates among a large dataset's later rows: only the first are compared."
