"""The report's section on mechanisms, and the data of its views."""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from faultline.auditing.blocks import (
    Block,
    Cell,
    Section,
    decimals,
    linked,
    number,
    percent,
    ranged,
    shown,
    table,
    yes_no,
)
from faultline.auditing.explorer import Explorer, records
from faultline.auditing.links import LISTED, Link, Selected
from faultline.auditing.population import Population
from faultline.auditing.results import Results
from faultline.data.samples import Samples
from faultline.errors import counted, joined
from faultline.models.predictions import PredictionFiles
from faultline.stages.mechanisms.answers import MODEL_SOURCE
from faultline.stages.mechanisms.budget import format_money, more_workers_advice
from faultline.stages.mechanisms.concepts import as_query, has_attribute, readable
from faultline.stages.mechanisms.config import Mechanisms, Prices
from faultline.stages.mechanisms.findings import answers_remark, is_model_labelled
from faultline.stats.intervals import Estimate

Columns = dict[str, str | Cell]

_MAX_NAMED = 3
_MAX_RULES_IN_VIEW = 200
_TYPICALITY = ranged("typicality", "typicality_low", "typicality_high", decimals)
_VERDICT_PHRASES = {
    "unexpected": "rests on what nobody expected",
    "unused": "ignores something that goes with the class, as an experiment shows",
    "missing": "does not use what was expected",
}
_DELETION_WARNING = (
    "The saliency maps do no clearly better than random ones in the deletion check, so do not "
    "rely on the mechanisms. Try another `mechanisms.saliency`, or more `images`."
)


def section(results: Results) -> Section:
    settings = results.scope.settings(Mechanisms)
    has_model = bool(results.scope.audit.model)
    status = results.table("mechanisms/status").iloc[0]
    comparison = results.table("mechanisms/comparison")

    blocks: list[Block] = []
    verdicts: list[str] = []
    if status["annotated"]:
        if settings.goal not in ("shortcuts", "missing"):
            blocks.append(_contrasts_block(results, status))
        blocks.append(_comparison_block(results, comparison, status))
        verdicts = [sentence for block in blocks for sentence in block.sentences]
        optional = (_implicit_errors_block(results), _tree_block(results), _rules_block(results))
        blocks += [block for block in optional if block]
    progress = _progress_block(results, status, comparison, settings.prices, has_model)
    blocks.append(progress)

    warnings = []
    if has_model:
        saliency = results.table("mechanisms/saliency")
        deletion_gain = _mean_with_interval(saliency["random_deletion"] - saliency["deletion"])
        blocks.append(_saliency_block(results, deletion_gain))
        if deletion_gain.low <= 0:
            warnings.append(_DELETION_WARNING)
        if outside := _outside_block(results):
            blocks.append(outside)
            if not status["annotated"]:
                verdicts += outside.sentences
        blocks.append(_proposals_block(results, settings.level))

    title = "Mechanisms"
    lead = [] if status["decided"] else progress.sentences[:1]
    if status["simulated"]:
        title += " (simulated workers)"
        lead.append("Simulated workers named what the model looks at.")
    elif is_model_labelled(status):
        title += " (model-labelled)"
    return Section(title, verdicts + progress.sentences, blocks, warnings, lead=lead)


def _contrasts_block(results: Results, status: pd.Series) -> Block:
    rows = results.table("mechanisms/contrasts")
    remark = answers_remark(status)
    sentences = [
        f"Among the images {row['among']}, “{readable(row['concept'])}” goes with "
        f"“{row['group']}”, at a typicality of {_TYPICALITY(row)}.{remark}"
        for _, row in rows[rows["learned"].astype(bool)].head(_MAX_NAMED).iterrows()
    ]
    columns: Columns = {
        "Among": "among",
        "Group": "group",
        "Concept": "concept",
        "Typicality": _TYPICALITY,
        "Found": shown("learned", yes_no),
    }
    return Block(
        "What tells the groups apart?",
        sentences or [f"No concept clearly tells the goal's groups apart.{remark}"],
        table=table("mechanisms/contrasts.csv", rows, columns),
    )


def _comparison_block(results: Results, rows: pd.DataFrame, status: pd.Series) -> Block:
    def query_link(row: pd.Series) -> dict[str, str]:
        return {"view": "query", "query": as_query(row["mechanism"]), "predicted": row["class"]}

    columns: Columns = {
        "Class": "class",
        "Mechanism": "mechanism",
        "Verdict": "verdict",
        "Typicality": _TYPICALITY,
        "Share of the class": shown("coverage", percent),
        "Note": _comparison_note,
    }
    typicality_column = list(columns).index("Typicality")
    listed = table("mechanisms/comparison.csv", rows, columns)
    return Block(
        "Is it right for the right reasons?",
        _verdict_sentences(rows, status),
        results.figure("mechanisms/comparison"),
        "Typicality is how strongly a concept, in a hot area, goes with the predicted class. An "
        "attribute such as a colour can go with a class without the model using it.",
        linked(listed, rows, typicality_column, query_link),
    )


def _comparison_note(row: pd.Series) -> str:
    parts = []
    if row["expected"] not in ("", row["mechanism"]):
        parts.append(f"expected: {row['expected']}")
    if row["waiting_for"]:
        parts.append(f"needs: {row['waiting_for']}")
    if row["note"]:
        parts.append(row["note"])
    return "; ".join(parts)


def _verdict_sentences(rows: pd.DataFrame, status: pd.Series) -> list[str]:
    remark = answers_remark(status)
    sentences = []
    for verdict, phrase in _VERDICT_PHRASES.items():
        for name, class_rows in rows[rows["verdict"] == verdict].groupby("class", sort=False):
            mechanisms = [
                f"“{readable(row['mechanism'])}” at {_TYPICALITY(row)}"
                for _, row in class_rows.iterrows()
            ]
            sentences.append(
                f"For “{name}”, the model {phrase}. By typicality: "
                f"{joined(mechanisms, _MAX_NAMED)}.{remark}"
            )
    unexpected = rows[rows["verdict"] == "unexpected"]
    if any(map(has_attribute, unexpected["mechanism"][unexpected["experiment"] != "used"])):
        sentences.append(
            "An attribute can go with a class without the model using it. Change it in a few "
            "images, and see whether the predictions follow."
        )
    if unexpected.empty:
        is_ruled_out = status["decided"] and status["goal"] == "shortcuts"
        caveat = "" if is_ruled_out else ", which does not rule one out"
        images = counted(status["annotated"], "annotated image")
        sentences.append(f"No unexpected mechanism was found in {images}{caveat}.{remark}")
    return sentences


def _implicit_errors_block(results: Results) -> Block | None:
    rows = results.table("mechanisms/implicit_errors")
    if rows.empty:
        return None
    sentence = (
        f"An unexpected mechanism lies under the saliency in "
        f"{counted(len(rows), 'rightly classified image')}. Nothing expected does in "
        f"{(~rows['also_expected']).sum()} of {len(rows)}."
    )
    columns: Columns = {
        "Image": "image",
        "Class": "class",
        "Mechanism": "mechanism",
        "Something expected too": shown("also_expected", yes_no),
    }
    return Block(
        "Which images are right for a wrong reason?",
        [sentence],
        results.figure("mechanisms/implicit_errors"),
        "Implicit errors, with their hot areas outlined.",
        table("mechanisms/implicit_errors.csv", rows, columns),
    )


def _tree_block(results: Results) -> Block | None:
    leaves = results.table("mechanisms/tree")
    if leaves.empty:
        return None
    agreement = ranged("agreement", "agreement_low", "agreement_high")(leaves.iloc[0])
    sentence = (
        f"A tree of three levels agrees with the model on {agreement} of held-out images. "
        f"Always naming the commonest class agrees on {percent(leaves['baseline'].iloc[0])}."
    )
    columns: Columns = {
        "If": "rule",
        "Then": "class",
        "Images": "images",
        "Agrees": shown("confidence", percent),
    }
    listed = table("mechanisms/tree.csv", leaves, columns)
    return Block("How well do the concepts explain the model?", [sentence], table=listed)


def _rules_block(results: Results) -> Block | None:
    rules = results.table("mechanisms/rules")
    if rules.empty:
        return None
    sentence = (
        f"The search found {counted(len(rules), 'rule')} in which each concept adds to the rest."
    )
    columns: Columns = {
        "Class": "class",
        "Rule": "mechanism",
        "Typicality": _TYPICALITY,
        "Confidence": shown("confidence", percent),
    }
    listed = table("mechanisms/rules.csv", rules, columns)
    return Block("Which concepts work together?", [sentence], table=listed)


def _progress_block(
    results: Results, status: pd.Series, comparison: pd.DataFrame, prices: Prices, has_model: bool
) -> Block:
    ledger = results.table("mechanisms/ledger")
    waiting = results.table("mechanisms/waiting")
    task_prices = waiting["operation"].map(prices.of).astype(float)
    affordable = waiting[task_prices <= status["budget"] - status["spent"] + 1e-9]
    sentences = [_progress_sentence(status, comparison, affordable, ledger, has_model)]
    if n_unused := int((~ledger["used"].astype(bool)).sum()):
        sentences.append(
            f"{counted(n_unused, 'stored answer')} went unused: since corrected, or about an image "
            "or a model that this run does not have."
        )

    plan = results.table("mechanisms/plan")
    totals = {
        "planned": plan.groupby("operation", sort=False)["cost"].sum(),
        "answers": ledger.groupby("operation", sort=False).size(),
        "spent": ledger.groupby("operation", sort=False)["price"].sum(),
    }
    costs = pd.concat(totals, axis=1).reset_index(names="operation")
    columns: Columns = {
        "Operation": "operation",
        "Planned": shown("planned", _money_cell),
        "Answers": shown("answers", _count_cell),
        "Spent": shown("spent", _money_cell),
    }
    listed = table("mechanisms/plan.csv", costs, columns) if len(costs) else None
    return Block("What was bought, and what is open?", sentences, table=listed)


def _money_cell(amount: float) -> str:
    return "–" if pd.isna(amount) else format_money(amount)


def _count_cell(count: float) -> str:
    return "–" if pd.isna(count) else f"{count:,.0f}"


def _progress_sentence(
    status: pd.Series,
    comparison: pd.DataFrame,
    affordable_tasks: pd.DataFrame,
    ledger: pd.DataFrame,
    has_model: bool,
) -> str:
    budget = status["budget"]
    spent = f"{format_money(status['spent'])} of the budget of {format_money(budget)} is spent"
    if not has_model and not status["annotated"]:
        return "Waiting for annotations. Add them with “faultline import”."
    if len(affordable_tasks) and not status["simulated"]:
        counts = affordable_tasks.groupby("operation", sort=False)["answers"].sum()
        tasks = ", ".join(f"{count} to {operation}" for operation, count in counts.items())
        advice = _how_to_get_answers(affordable_tasks, ledger)
        return f"Waiting for people's answers: {tasks}. {advice} {spent}."
    if not budget and not status["annotated"]:
        return "Nobody has named what the model looks at. To ask people, set a budget."
    if status["decided"]:
        decided = f"The goal “{status['goal']}” is decided."
        return f"{decided} {spent}." if budget else decided

    undecided = [
        f"“{readable(row['mechanism'])}” for “{row['class']}”"
        for _, row in comparison[comparison["verdict"] == "undecided"].iterrows()
    ]
    doubt = "A rarer mechanism may have been missed."
    if undecided:
        doubt = f"Still undecided: {joined(undecided, _MAX_NAMED)}."
    if budget:
        return f"{spent}, and nothing more can be bought. {doubt} Raise the budget or the images."
    return f"{doubt} To ask people, set a budget."


def _how_to_get_answers(waiting: pd.DataFrame, ledger: pd.DataFrame) -> str:
    """A task that everybody who took part has answered already needs somebody new."""
    answers = ledger[~ledger["source"].isin(["seca", MODEL_SOURCE])]
    n_workers = answers["worker"].nunique()
    used_answers = answers[answers["used"].astype(bool)]
    workers_by_task = used_answers.groupby(["operation", "item"])["worker"].nunique().to_dict()
    tasks = zip(waiting["operation"], waiting["item"], strict=True)
    n_stuck = sum(workers_by_task.get(task) == n_workers for task in tasks)
    steps = []
    if n_stuck < len(waiting):
        steps.append("Start “faultline annotate”.")
    if n_stuck:
        steps.append(more_workers_advice(n_stuck, n_workers))
    return " ".join(steps)


def _mean_with_interval(values: pd.Series) -> Estimate:
    """Student's 95 % interval, for values from -1 to 1."""
    mean = values.mean()
    margin = stdtrit(len(values) - 1, 0.975) * values.sem() if len(values) > 1 else np.inf
    return Estimate(mean, max(mean - margin, -1), min(mean + margin, 1))


def _saliency_block(results: Results, gain: Estimate) -> Block:
    rows = results.table("mechanisms/saliency")
    text = f"{counted(len(rows), 'image')} got a saliency map by {rows['method'].iloc[0]}."
    if n_flat := rows["flat"].sum():
        text += f" That includes {counted(n_flat, 'flat map')}, and such a map is no evidence."
    text += (
        " As the hottest pixels are removed, the predicted class keeps a mean probability of "
        f"{rows['deletion'].mean():.2f}, against {rows['random_deletion'].mean():.2f} for a random "
        f"map: a gain of {gain.value:.2f} ({gain.low:.2f} to {gain.high:.2f})."
    )
    return Block(
        "Where does the model look?",
        [text],
        results.figure("mechanisms/saliency"),
        "A map shows where the evidence lies, not which property of that place the model uses.",
    )


def _outside_block(results: Results) -> Block | None:
    rows = results.table("mechanisms/outside")
    if rows.empty:
        return None
    sentences = []
    for name, class_rows in rows.groupby("predicted_class"):
        share = _mean_with_interval(class_rows["saliency_outside"])
        sentences.append(
            f"For “{name}”, {percent(share.value)} ({percent(max(share.low, 0))} to "
            f"{percent(share.high)}) of the saliency lies outside the marked regions, in "
            f"{percent(class_rows['area_outside'].mean())} of the area."
        )
    columns: Columns = {
        "Image": "image",
        "Predicted": "predicted_class",
        "Saliency outside": shown("saliency_outside", percent),
        "Area outside": shown("area_outside", percent),
    }
    worst_first = rows.sort_values("saliency_outside", ascending=False)
    listed = table("mechanisms/outside.csv", worst_first, columns)
    return Block("Does it look where it should?", sentences, table=listed)


def _proposals_block(results: Results, level: float) -> Block:
    rows = results.table("mechanisms/proposals")
    typical = rows[rows["q_value"] <= level]
    sentence = (
        f"Proposed concepts that go with a predicted class: {typical['concept'].nunique()} of "
        f"{rows['concept'].nunique()}. "
        "They come from the model's own features, so that is to be expected: what matters is "
        "whether the patches show a valid reason."
    )
    columns: Columns = {
        "Proposal": "concept",
        "Class": "class",
        "Images": "images",
        "Typicality": _TYPICALITY,
        "q": shown("q_value", number),
    }
    return Block(
        "What might it be using?",
        [sentence],
        results.figure("mechanisms/proposals"),
        "Groups of hot patches, found with no people. They match human concepts only loosely.",
        table("mechanisms/proposals.csv", typical, columns),
    )


def view(results: Results, explorer: Explorer) -> dict[str, object]:
    """The data of the views of concepts. It also gives the explorer each sample's saliency map."""
    concepts = results.table("mechanisms/concepts")
    dataset = results.reference
    if dataset:
        explorer.show(results.table("mechanisms/implicit_errors")["row"], dataset)
        indices = explorer.show(results.table("mechanisms/saliency")["row"], dataset)
        pictures = np.load(str(results.cache_file("mechanisms/pictures.npy")), mmap_mode="r")
        maps = np.load(str(results.cache_file("mechanisms/maps.npy")), mmap_mode="r")
        for index, picture, saliency_map in zip(indices, pictures, maps, strict=True):
            explorer.maps[index] = (picture, saliency_map)
    else:
        dataset = "annotated"
        explorer.populate(_population_of_annotations(concepts, dataset))
        concepts["row"] = pd.factorize(concepts["image"])[0] + 1
    concepts["index"] = explorer.indices(concepts["row"], dataset)
    by_concept = concepts.groupby("concept")["index"]
    verdicts = results.table("mechanisms/comparison")[["class", "mechanism", "verdict", "expected"]]
    return {
        "annotated": sorted(set(concepts["index"])),
        "concepts": [[concept, sorted(showing)] for concept, showing in by_concept if concept],
        "rules": list(results.table("mechanisms/rules")["mechanism"].unique()[:_MAX_RULES_IN_VIEW]),
        "verdicts": records(verdicts),
        "whoNamed": answers_remark(results.table("mechanisms/status").iloc[0]).strip(),
    }


def _population_of_annotations(concepts: pd.DataFrame, dataset: str) -> Population:
    """With no model, the samples are the images that were annotated."""
    images = concepts.drop_duplicates("image")
    classes = sorted({*images["true_class"], *images["predicted_class"]})
    y_true = pd.Index(classes).get_indexer(images["true_class"])
    y_pred = pd.Index(classes).get_indexer(images["predicted_class"])
    samples = Samples("", list(range(1, len(images) + 1)), list(images["image"]))
    confidence = np.full(len(images), np.nan)
    return Population(classes, None, {dataset: samples}, y_true, y_pred, confidence)


def select(results: Results, _: PredictionFiles, link: Link) -> Selected | None:
    """A class's images with marked regions, or those that show an unexpected mechanism."""
    name = link["predicted"]
    if link["view"] == LISTED:
        images = results.table("mechanisms/outside")
        rows = images["row"][images["predicted_class"] == name]
        description = f"These images have marked regions, and the model calls them “{name}”."
        return Selected(results.reference, rows.tolist(), description)
    errors = results.table("mechanisms/implicit_errors")
    is_linked = (errors["class"] == name) & (errors["mechanism"].map(as_query) == link.get("query"))
    rows = errors["row"][is_linked].dropna().astype(int)
    return Selected(results.reference, rows.tolist()) if len(rows) else None
