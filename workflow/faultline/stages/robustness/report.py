"""The report's section on robustness."""

from pathlib import Path

import pandas as pd

from faultline.auditing.blocks import (
    Block,
    Card,
    Cell,
    Section,
    decimals,
    number,
    percent,
    ranged,
    shown,
    table,
    yes_no,
)
from faultline.auditing.media import load_media
from faultline.auditing.results import Results
from faultline.data.kinds import IMAGES
from faultline.errors import counted, joined
from faultline.stages.robustness.config import Robustness
from faultline.stages.robustness.coverage import CALCULATORS, CUSTOM, custom_criteria
from faultline.stages.robustness.outcomes import ALL
from faultline.stages.robustness.perturbators import IMAGENET_C
from faultline.stages.robustness.summary import perturbed_rows

_Columns = dict[str, str | Cell]  # by heading

_MAX_NAMED = 4
_MAX_CARDS = 24
_STATUS_LABELS = {
    "complete": "all samples",
    "decided": "stopped, clear",
    "open": "stopped, still open",
    "not_run": "not run",
}


def _points(share: float) -> str:
    return decimals(round(100 * float(share), 1) + 0.0, 1)  # adding 0.0 turns −0.0 into 0.0


_format_drop = ranged("drop", "drop_low", "drop_high", _points)
_format_accuracy = ranged("accuracy", "accuracy_low", "accuracy_high")
_SET_COLUMNS: _Columns = {"Perturbation": "perturbation", "Severity": shown("severity", number)}


def section(results: Results) -> Section:
    summary = results.table("robustness/summary")
    unnoticed = _unnoticed_block(results)
    breaking = _breaking_points_block(results, summary)
    blocks = [unnoticed, breaking, _subgroups_block(results)]
    if not results.is_anonymous:
        blocks += [_examples_block(results), _failures_block(results)]
    blocks += [*_search_blocks(results), _coverage_block(results, summary)]
    return Section("Robustness", [unnoticed.sentences[0], breaking.sentences[0]], blocks)


def _all_complete(rows: pd.DataFrame) -> bool:
    return bool((rows["status"] == "complete").all())


def _status_column(rows: pd.DataFrame) -> _Columns:
    """Only where not everything was run."""
    return {} if _all_complete(rows) else {"Run on": lambda row: _STATUS_LABELS[row["status"]]}


def _list_drops(sets: pd.DataFrame) -> str:
    """The first few sets with their drops, and a word where chance could explain one."""
    parts = []
    for _, row in sets.head(_MAX_NAMED).iterrows():
        name = f"{row['perturbation']} at severity {row['severity']:g}"
        caveat = ", which chance could explain" if row["drop_low"] <= 0 else ""
        parts.append(f"{name} costs {_format_drop(row)} points{caveat}")
    if len(sets) > _MAX_NAMED:
        parts.append(f"and {len(sets) - _MAX_NAMED} more")
    return "; ".join(parts)


def _describe_unnoticed(sets: pd.DataFrame) -> str:
    harmful = sets[sets["harmful"].isin([True])]
    missed = harmful[harmful["noticed"].isin([False])]
    no_verdict = harmful[harmful["noticed"].isna()]
    undecided = no_verdict[no_verdict["status"] == "complete"]
    n_stopped = len(no_verdict) - len(undecided)
    n_open = (sets["status"] == "open").sum()
    total = counted(len(harmful), "harmful set")

    if len(missed):
        text = f"The shift tests would have missed {len(missed)} of {total}: {_list_drops(missed)}."
    elif len(undecided):
        text = (
            f"For {len(undecided)} of {total}, too few ids leave the shift tests undecided, so the "
            f"harm would go unnoticed: {_list_drops(undecided)}."
        )
    elif n_stopped or (len(harmful) and n_open):
        text = f"The shift tests would have noticed {len(harmful) - n_stopped} of {total}."
    elif len(harmful):
        text = f"The shift tests would have noticed all harm ({total})."
    elif n_open:
        text = "No set clearly did harm."
    else:
        text = "No set did harm, so the shift tests had none to miss."

    if n_stopped:
        text += f" For {n_stopped}, too few samples were run to tell."
    if n_open:
        open_sets = counted(n_open, "other set" if len(harmful) else "set")
        text += f" For {open_sets}, it is still open whether there is harm."
    return text


def _unnoticed_block(results: Results) -> Block:
    sets = results.table("robustness/noticed")
    n_compared = sets["compared"][sets["status"] != "not_run"]
    sizes = f"{n_compared.min():,}"
    if n_compared.max() > n_compared.min():
        sizes += f" to {n_compared.max():,}"
    columns = _SET_COLUMNS | {
        "Points lost": _format_drop,
        "Harmful": shown("harmful", yes_no),
        "Noticed": shown("noticed", yes_no),
        "Effect size": shown("effect_size", decimals),
    }
    return Block(
        "Which harm would go unnoticed?",
        [
            _describe_unnoticed(sets),
            f"Each test sets {sizes} perturbed samples against other, clean ones. With more new "
            "data it would notice more, and with only part of it affected, less.",
        ],
        table=table("robustness/noticed.csv", sets, columns | _status_column(sets)),
    )


def _describe_breaking_points(points: pd.DataFrame, max_drop: float) -> str:
    broken = points.dropna(subset="breaking_point")
    amount = f"more than {100 * max_drop:g} points"
    total = counted(len(points), "perturbation")
    if broken.empty:
        worst = _list_drops(points.head(1))
        text = f"No perturbation costs {amount} of accuracy. At worst, {worst}."
        if (points["drop_high"] > max_drop).any():
            text += " The samples are too few to rule out a larger fall."
        return text

    n_open = (broken["status"] == "open").sum()
    verb = "may fall" if n_open else "falls"
    text = f"Accuracy {verb} by {amount} under {len(broken)} of {total}"
    if n_open:
        text += f", but too few samples ran to settle that for {n_open}"
    return f"{text}. Soonest: {_list_drops(broken)}."


def _describe_accuracy(summary: pd.DataFrame) -> str:
    clean = summary.iloc[0]
    pooled = summary.iloc[-1]
    text = (
        f"On {counted(clean['n'], 'sample')}, accuracy is {_format_accuracy(clean)} clean and "
        f"{_format_accuracy(pooled)} over all perturbed sets: a robustness score of "
        f"{decimals(pooled['robustness_score'], 3)}."
    )
    corrupted = summary[summary["perturbation"].isin(IMAGENET_C)]
    if len(corrupted) and corrupted["n"].all():
        text += (
            f" Mean error over {corrupted['perturbation'].nunique()} of ImageNet-C's corruptions "
            f"is {percent(1 - corrupted['accuracy'].mean())}, which is not the official mCE."
        )
    return text


def _describe_sampling(sets: pd.DataFrame) -> str:
    counts = sets["status"].value_counts().reindex(list(_STATUS_LABELS), fill_value=0)
    phrases = {
        "complete": "ran on all samples",
        "decided": "stopped with a clear verdict",
        "open": "stopped with the verdict still open",
        "not_run": "did not run",
    }
    parts = [f"{counts[status]} {phrase}" for status, phrase in phrases.items() if counts[status]]
    return (
        f"Sampling was adaptive. Of {counted(len(sets), 'set')}, {joined(parts)}. An "
        "open breaking point may lie at another severity. For the mean over all sets, each sample "
        "had one set at random."
    )


def _format_breaking_point(row: pd.Series) -> str:
    return "holds" if pd.isna(row["breaking_point"]) else number(row["breaking_point"])


def _breaking_points_block(results: Results, summary: pd.DataFrame) -> Block:
    points = results.table("robustness/breaking_points")
    points = points[points["subgroup"] == ALL]
    max_drop = results.scope.settings(Robustness).max_drop
    sentences = [_describe_breaking_points(points, max_drop), _describe_accuracy(summary)]
    sets = perturbed_rows(summary)
    if not _all_complete(sets):
        sentences.append(_describe_sampling(sets))

    columns: _Columns = {
        "Perturbation": "perturbation",
        "Breaking point": _format_breaking_point,
        "Points lost there, or at worst": _format_drop,
    }
    if not _all_complete(points):
        columns["Samples"] = shown("n", number)
        columns["Settled"] = lambda row: yes_no(row["status"] != "open")
    return Block(
        "What breaks the model, and how soon?",
        sentences,
        results.figure("robustness/accuracy"),
        "Severity 0 is the clean data. A strong perturbation can also destroy what the label "
        "rests on, so look at the examples before you blame the model.",
        table("robustness/breaking_points.csv", points, columns),
    )


def _subgroups_block(results: Results) -> Block:
    rows = results.table("robustness/subgroups")
    rows = rows[rows["perturbation"] == ALL]
    subgroups = rows[rows["subgroup"] != ALL].sort_values("drop_low", ascending=False)
    if subgroups.empty:
        sentence = "The reference has no subgroups. Set columns.subgroups to see who loses most."
    else:
        worst = subgroups.iloc[0]
        sentence = (
            f"Over all perturbed sets, the clearest loss is that of {worst['subgroup']}: "
            f"{_format_drop(worst)} points, against {_format_drop(rows.iloc[0])} for the whole."
        )
    columns: _Columns = {
        "Subgroup": "subgroup",
        "n": "n",
        "Accuracy, all sets": _format_accuracy,
        "Points lost": _format_drop,
    }
    return Block(
        "For whom?",
        [sentence],
        results.figure("robustness/subgroups"),
        "Small subgroups vary by chance. A model that falls back on one class can even gain on "
        "the subgroups of that class.",
        table("robustness/subgroups.csv", rows, columns),
    )


def _example_cards(examples: pd.DataFrame, folder: Path) -> list[Card]:
    """The clean sample, then each perturbation at its lowest, middle and highest severity."""
    first = examples.iloc[0]
    cards = [Card("clean", [load_media(folder / first["before"], f"“{first['true_class']}”")])]
    for name, rows in examples.groupby("perturbation", sort=False):
        media = []
        for position in sorted({0, len(rows) // 2, len(rows) - 1}):
            row = rows.iloc[position]
            prediction = f"“{row['predicted_class']}”" if row["predicted_class"] else "not run"
            caption = f"severity {row['severity']}: {prediction}"
            media.append(load_media(folder / row["after"], caption, folder / row["before"]))
        cards.append(Card(str(name), media))
    return cards


def _examples_block(results: Results) -> Block:
    cards = []
    if results.scope.input_kind is not IMAGES:  # the figure shows those well enough
        cards = _example_cards(results.table("robustness/examples"), results.folder / "robustness")
    return Block(
        "What does each perturbation do?",
        ["One sample of the reference, by severity and with the model's answer."],
        results.figure("robustness/examples"),
        "Samples are perturbed at the model's own size or rate.",
        cards=cards,
    )


def failure_card(failure: pd.Series, folder: Path) -> Card:
    before = folder / failure["before"]
    after = folder / failure["after"]
    return Card(
        f"Row {failure['row']}: {failure['perturbation']} {failure['severity']}",
        [
            load_media(before, f"before: “{failure['true_class']}”", after),
            load_media(after, f"after: “{failure['predicted_class']}”", before),
        ],
    )


def _failures_block(results: Results) -> Block:
    failures = results.table("robustness/failures")
    if failures.empty:
        return Block("Which samples fail?", ["No sample turned from right to wrong."])
    saved = failures[failures["after"] != ""].sort_values("severity", kind="stable")
    saved = saved.drop_duplicates(["perturbation", "row"])
    rank_in_perturbation = saved.groupby("perturbation").cumcount()
    picked = saved.loc[rank_in_perturbation.sort_values(kind="stable").index[:_MAX_CARDS]]
    cards = [failure_card(row, results.folder / "robustness") for _, row in picked.iterrows()]
    pointer = (
        f"Here are {len(cards)}, the mildest of each perturbation first. robustness/failures.csv "
        "lists them all, with their seeds."
    )
    sentence = f"Samples turned from right to wrong {counted(len(failures), 'time')}."
    return Block("Which samples fail?", [sentence], cards=cards, pointer=pointer)


def _describe_guide(guided: pd.Series, random: pd.Series) -> str:
    winner = "The guided search" if guided["wins"] > guided["losses"] else "Random search"
    verdict = f"{winner} wins" if guided["p_value"] <= 0.05 else "Neither is clearly better"
    return (
        f"Guided by {guided['guide']}, the search flips {percent(guided['flipped'])} of "
        f"{counted(guided['samples'], 'sample')}, and random search {percent(random['flipped'])}. "
        f"Its chain is the milder on {guided['wins']:g} and the harsher on {guided['losses']:g}. "
        f"{verdict} (p = {guided['p_value']:.2g})."
    )


def _search_blocks(results: Results) -> list[Block]:
    guides = results.table("robustness/search_summary")
    if guides.empty:
        return []
    *guided, random = (row for _, row in guides.iterrows())
    guide_columns: _Columns = {
        "Guide": "guide",
        "Flipped": ranged("flipped", "flipped_low", "flipped_high"),
        "Mean cost where all flip": shown("mean_cost", decimals),
        "Model calls a sample": shown("model_calls", number),
    }
    flips = results.table("robustness/search").dropna(subset="cost")
    mildest = flips.sort_values("cost", kind="stable").drop_duplicates("row")
    chain_columns: _Columns = {
        "Row": "row",
        "True class": "true_class",
        "Chain": "chain",
        "Cost": shown("cost", number),
        "Predicted": "predicted_class",
        "Guide": "guide",
    }
    return [
        Block(
            "How little does it take to flip a sample?",
            [_describe_guide(row, random) for row in guided],
            table=table("robustness/search_summary.csv", guides, guide_columns),
        ),
        Block(
            "The mildest chains found",
            ["A chain's cost is the sum of its severities. A milder one may exist."],
            table=table("robustness/search.csv", mildest, chain_columns),
        ),
    ]


def _coverage_block(results: Results, summary: pd.DataFrame) -> Block:
    layers = results.table("robustness/layers")
    clean = summary.iloc[0]
    pooled = summary.iloc[-1]
    columns = _SET_COLUMNS | {
        "Accuracy": _format_accuracy,
        "Macro F1": shown("macro_f1", decimals),
        "Flipped": shown("flip_rate", percent),
    }
    for criterion in CALCULATORS:
        columns[criterion] = shown(criterion, number if criterion == "tknp" else percent)
    for criterion in custom_criteria(summary.columns):
        columns[criterion.removeprefix(CUSTOM)] = shown(criterion, percent)
    return Block(
        "How much of the network do they reach?",
        [
            f"Of {layers['neurons'].sum():,} neurons (by {clean['unit']}) in "
            f"{counted(len(layers), 'layer')}, the perturbed sets drive "
            f"{percent(pooled['snac'])} above their bounds, and the clean data "
            f"{percent(clean['snac'])}."
        ],
        results.figure("robustness/coverage"),
        "Coverage says how far a set strays inside the network. It is no measure of quality, and "
        "it grows with the number of samples.",
        table("robustness/summary.csv", summary, columns | _status_column(summary)),
    )
