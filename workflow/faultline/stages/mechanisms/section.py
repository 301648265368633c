"""The report's section on mechanisms."""

from typing import Any

import pandas as pd

from faultline.auditing.blocks import (
    Block,
    Cell,
    Section,
    counted,
    linked,
    percent,
    ranged,
    shown,
    table,
    yes_no,
)
from faultline.auditing.results import Results
from faultline.errors import joined
from faultline.stages.mechanisms.concepts import as_query, has_attribute, readable
from faultline.stages.mechanisms.purchase import money, more_people
from faultline.stages.mechanisms.saliency_blocks import (
    TYPICALITY,
    outside_blocks,
    proposals_block,
    saliency_block,
)

_NAMED = 3


def _money(amount: float) -> str:
    return "–" if pd.isna(amount) else money(amount)


def _count(count: float) -> str:
    return "–" if pd.isna(count) else f"{count:,.0f}"


def _listed(rows: pd.DataFrame) -> str:
    parts = [f"“{readable(row['mechanism'])}” at {TYPICALITY(row)}" for _, row in rows.iterrows()]
    return joined(parts, _NAMED)


def _findings(rows: pd.DataFrame, status: pd.Series) -> list[str]:
    by = " Simulated workers gave the answers." * bool(status["simulated"])
    sentences = []
    for verdict, phrase in (
        ("unexpected", "rests on what nobody expected"),
        ("unused", "ignores something that goes with the class, as an experiment shows"),
        ("missing", "does not use what was expected"),
    ):
        for name, own in rows[rows["verdict"] == verdict].groupby("class", sort=False):
            sentences.append(
                f"For “{name}”, the model {phrase}. By typicality: {_listed(own)}.{by}"
            )
    accused = rows["mechanism"][rows["verdict"] == "unexpected"]
    if any(map(has_attribute, accused[rows["experiment"] != "used"])):
        sentences.append(
            "An attribute can go with a class without the model using it. Change it in a few "
            "images, and see whether the predictions follow."
        )
    if accused.empty:
        so_far = (
            ""
            if status["decided"] and status["goal"] == "shortcuts"
            else ", which does not rule one out"
        )
        images = counted(status["annotated"], "annotated image")
        sentences.append(f"No unexpected mechanism was found in {images}{so_far}.{by}")
    return sentences


def _exhausted(waiting: pd.DataFrame, ledger: pd.DataFrame) -> tuple[int, int]:
    """How many tasks everybody who took part has answered already, and how many took part."""
    asked = ledger[ledger["source"] != "seca"]
    people, current = asked["worker"].nunique(), asked[asked["used"].astype(bool)]
    heard = current.groupby(["operation", "item"])["worker"].nunique().to_dict()
    tasks = zip(waiting["operation"], waiting["item"], strict=True)
    return sum(heard.get(task) == people for task in tasks), people


def _progress(
    results: Results, status: pd.Series, rows: pd.DataFrame, stage: dict[str, Any], has_model: bool
) -> Block:
    waiting, ledger = results.table("mechanisms/waiting"), results.table("mechanisms/ledger")
    left = status["budget"] - status["spent"]
    payable = waiting[waiting["operation"].map(stage["prices"]).astype(float) <= left + 1e-9]
    counts = payable.groupby("operation", sort=False)["answers"].sum()
    spent = f"{money(status['spent'])} of the budget of {money(status['budget'])} is spent"
    undecided = rows[rows["verdict"] == "undecided"]
    pairs = undecided[["mechanism", "class"]].to_numpy()
    names = joined([f"“{readable(m)}” for “{c}”" for m, c in pairs], _NAMED)
    still = f"Still undecided: {names}." if names else "A rarer mechanism may have been missed."
    if not has_model and not status["annotated"]:
        sentence = "Waiting for annotations. Add them with “faultline import”."
    elif len(payable) and not status["simulated"]:
        tasks = ", ".join(f"{count} to {name}" for name, count in counts.items())
        stuck, people = _exhausted(payable, ledger)
        steps = ["Start “faultline annotate”."] * (stuck < len(payable))
        advice = " ".join(steps + [more_people(stuck, people)] * bool(stuck))
        sentence = f"Waiting for people's answers: {tasks}. {advice} {spent}."
    elif not status["budget"] and not status["annotated"]:
        sentence = "Nobody has named what the model looks at. To ask people, set a budget."
    elif status["decided"]:
        sentence = f"The goal “{status['goal']}” is decided." + f" {spent}." * bool(
            status["budget"]
        )
    elif status["budget"]:
        sentence = (
            f"{spent}, and nothing more can be bought. {still} Raise the budget or the images."
        )
    else:
        sentence = f"{still} To ask people, set a budget."
    sentences = [sentence]
    if unused := int((~ledger["used"].astype(bool)).sum()):
        sentences.append(
            f"{counted(unused, 'stored answer')} went unused: since corrected, or about an image "
            "or a model that this run does not have."
        )
    plan = results.table("mechanisms/plan")
    costs = pd.concat(
        {
            "planned": plan.groupby("operation", sort=False)["cost"].sum(),
            "answers": ledger.groupby("operation", sort=False).size(),
            "spent": ledger.groupby("operation", sort=False)["price"].sum(),
        },
        axis=1,
    ).reset_index(names="operation")
    amount = {"Planned": shown("planned", _money), "Answers": shown("answers", _count)}
    amount["Spent"] = shown("spent", _money)
    listed = table("mechanisms/plan.csv", costs, {"Operation": "operation", **amount})
    return Block(
        "What was bought, and what is open?", sentences, table=listed if len(costs) else None
    )


def _comparison(results: Results, rows: pd.DataFrame, sentences: list[str]) -> Block:
    columns: dict[str, str | Cell] = {
        "Class": "class",
        "Mechanism": "mechanism",
        "Verdict": "verdict",
    }
    columns |= {"Typicality": TYPICALITY, "Share of the class": shown("coverage", percent)}
    columns["Note"] = lambda row: "; ".join(
        filter(None, [
            f"expected: {row['expected']}" * (row["expected"] not in ("", row["mechanism"])),
            row["waiting_for"] and f"needs: {row['waiting_for']}",
            row["note"],
        ])
    )  # fmt: skip
    return Block(
        "Is it right for the right reasons?",
        sentences,
        results.figure("mechanisms/comparison"),
        "Typicality is how strongly a concept, in a hot area, goes with the predicted class. An "
        "attribute such as a colour can go with a class without the model using it.",
        linked(
            table("mechanisms/comparison.csv", rows, columns),
            rows,
            3,
            lambda row: {
                "view": "query",
                "query": as_query(row["mechanism"]),
                "predicted": row["class"],
            },
        ),
    )


def _implicit_errors(results: Results) -> list[Block]:
    rows = results.table("mechanisms/implicit_errors")
    if rows.empty:
        return []
    sentence = (
        f"An unexpected mechanism is hot in {counted(len(rows), 'rightly classified image')}. In "
        f"{(~rows['also_expected']).sum()} of them, nothing expected is."
    )
    columns: dict[str, str | Cell] = {"Image": "image", "Class": "class", "Mechanism": "mechanism"}
    columns["Something expected too"] = shown("also_expected", yes_no)
    figure = results.figure("mechanisms/implicit_errors")
    listed = table("mechanisms/implicit_errors.csv", rows, columns)
    return [
        Block(
            "Which images are right for a wrong reason?",
            [sentence],
            figure,
            "Implicit errors, with their hot areas outlined.",
            listed,
        )
    ]


def _contrasts(results: Results, simulated: bool) -> Block:
    rows = results.table("mechanisms/contrasts")
    found = rows[rows["learned"].astype(bool)]
    by = " Simulated workers gave the answers." * simulated
    sentences = [
        f"Among the images {row['among']}, “{readable(row['concept'])}” goes with "
        f"“{row['group']}”, at a typicality of {TYPICALITY(row)}.{by}"
        for _, row in found.head(_NAMED).iterrows()
    ]
    columns: dict[str, str | Cell] = {"Among": "among", "Group": "group", "Concept": "concept"}
    columns |= {"Typicality": TYPICALITY, "Found": shown("learned", yes_no)}
    return Block(
        "What tells the groups apart?",
        sentences or [f"No concept clearly tells the goal's groups apart.{by}"],
        table=table("mechanisms/contrasts.csv", rows, columns),
    )


def _tree(results: Results) -> list[Block]:
    rows, rules = results.table("mechanisms/tree"), results.table("mechanisms/rules")
    blocks = []
    if len(rows):
        agreement = ranged("agreement", "agreement_low", "agreement_high")(rows.iloc[0])
        sentence = (
            f"A tree of three levels agrees with the model on {agreement} of held-out images. "
            f"Always naming the commonest class agrees on {percent(rows['baseline'].iloc[0])}."
        )
        columns: dict[str, str | Cell] = {"If": "rule", "Then": "class", "Images": "images"}
        leaves = table(
            "mechanisms/tree.csv", rows, columns | {"Agrees": shown("confidence", percent)}
        )
        blocks.append(
            Block("How well do the concepts explain the model?", [sentence], table=leaves)
        )
    if len(rules):
        sentence = f"In {counted(len(rules), 'rule')}, each concept adds to the others."
        columns = {"Class": "class", "Rule": "mechanism", "Typicality": TYPICALITY}
        listed = table(
            "mechanisms/rules.csv", rules, columns | {"Confidence": shown("confidence", percent)}
        )
        blocks.append(Block("Which concepts work together?", [sentence], table=listed))
    return blocks


def section(results: Results) -> Section:
    stage, has_model = results.audit["mechanisms"], bool(results.audit["model"])
    status, rows = (
        results.table("mechanisms/status").iloc[0],
        results.table("mechanisms/comparison"),
    )
    progress = _progress(results, status, rows, stage, has_model)
    blocks, verdicts, warnings = list[Block](), list[str](), list[str]()
    if status["annotated"]:
        if stage["goal"] not in ("shortcuts", "missing"):
            blocks.append(_contrasts(results, bool(status["simulated"])))
        blocks.append(_comparison(results, rows, _findings(rows, status)))
        verdicts = [sentence for block in blocks for sentence in block.sentences]
        blocks += _implicit_errors(results) + _tree(results)
    blocks.append(progress)
    if has_model:
        saliency, warnings = saliency_block(results)
        outside = outside_blocks(results)
        blocks += [saliency, *outside, proposals_block(results, stage["level"])]
        verdicts += [] if status["annotated"] else [s for block in outside for s in block.sentences]
    title = "Mechanisms" + " (simulated workers)" * bool(status["simulated"])
    lead = progress.sentences[:1] * (not status["decided"])
    lead += ["Simulated workers named what the model looks at."] * bool(status["simulated"])
    return Section(title, verdicts + progress.sentences, blocks, warnings, lead=lead)
