"""The report's section on robustness."""

import pandas as pd

from faultline.auditing.blocks import (
    Block,
    Card,
    Cell,
    Section,
    counted,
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
from faultline.stages.robustness.calculators import CALCULATORS
from faultline.stages.robustness.outcomes import ALL
from faultline.stages.robustness.perturbators import IMAGENET_C
from faultline.stages.robustness.summary import perturbed_rows

_NAMED, _CARDS = 4, 24
_SET: dict[str, str | Cell] = {
    "Perturbation": "perturbation",
    "Severity": shown("severity", number),
}


_STATUS = {"complete": "all samples", "decided": "stopped, clear", "open": "stopped, still open"}


def _how_far(rows: pd.DataFrame) -> dict[str, str | Cell]:
    """More columns, where not everything was run."""
    if (rows["status"] == "complete").all():
        return {}
    return {"Run on": lambda row: _STATUS.get(row["status"], "not run")}


def _points(share: float) -> str:
    return decimals(round(100 * float(share), 1) + 0.0, 1)


_LOST = ranged("drop", "drop_low", "drop_high", _points)
_ACCURACY = ranged("accuracy", "accuracy_low", "accuracy_high")


def _some(rows: pd.DataFrame) -> str:
    """The first few sets with their losses, and a word where chance could explain one."""
    parts = [
        f"{row['perturbation']} at severity {row['severity']:g} costs {_LOST(row)} points"
        + ", which chance could explain" * (row["drop_low"] <= 0)
        for _, row in rows.head(_NAMED).iterrows()
    ]
    return "; ".join(parts) + f"; and {len(rows) - _NAMED} more" * (len(rows) > _NAMED)


def _unnoticed(results: Results) -> Block:
    rows = results.table("robustness/noticed")
    harm = rows[rows["harmful"].isin([True])]
    missed, blank = harm[harm["noticed"].isin([False])], harm[harm["noticed"].isna()]
    undecided, stopped = (blank[(blank["status"] == "complete") == own] for own in (True, False))
    sets, unsure = counted(len(harm), "harmful set"), (rows["status"] == "open").sum()
    if len(missed):
        sentence = f"The shift tests would have missed {len(missed)} of {sets}: {_some(missed)}."
    elif len(undecided):
        sentence = (
            f"For {len(undecided)} of {sets}, too few ids leave the shift tests undecided, so the "
            f"harm would go unnoticed: {_some(undecided)}."
        )
    elif len(stopped) or (len(harm) and unsure):
        sentence = f"The shift tests would have noticed {len(harm) - len(stopped)} of {sets}."
    elif len(harm):
        sentence = f"The shift tests would have noticed all harm ({sets})."
    elif unsure:
        sentence = "No set clearly did harm."
    else:
        sentence = "No set did harm, so the shift tests had none to miss."
    if len(stopped):
        sentence += f" For {len(stopped)}, too few samples were run to tell."
    if unsure:
        named = counted(unsure, "other set" if len(harm) else "set")
        sentence += f" For {named}, it is still open whether there is harm."
    compared = rows["compared"][rows["status"] != "not_run"]
    sizes = " to ".join(dict.fromkeys(f"{n:,}" for n in compared.agg(["min", "max"])))
    columns = _SET | {
        "Points lost": _LOST,
        "Harmful": shown("harmful", yes_no),
        "Noticed": shown("noticed", yes_no),
        "Effect size": shown("effect_size", decimals),
    }
    return Block(
        "Which harm would go unnoticed?",
        [
            sentence,
            f"Each test sets {sizes} perturbed samples against other, clean ones. With more new "
            "data it would notice more, and with only part of it affected, less.",
        ],
        table=table("robustness/noticed.csv", rows, columns | _how_far(rows)),
    )


def _sampled(summary: pd.DataFrame) -> list[str]:
    sets = perturbed_rows(summary)
    counts = sets["status"].value_counts().reindex([*_STATUS, "not_run"], fill_value=0)
    if counts["complete"] == len(sets):
        return []
    return [
        f"Sampling was adaptive. Of {counted(len(sets), 'set')}, {counts['complete']} ran on all "
        f"samples, {counts['decided']} stopped with a clear verdict, {counts['open']} stopped with "
        f"it still open, and {counts['not_run']} were not run. An open breaking point may lie at "
        "another severity. For the mean over all sets, each sample had one set at random."
    ]


def _breaking(results: Results, summary: pd.DataFrame, max_drop: float) -> Block:
    rows = results.table("robustness/breaking_points").query("subgroup == @ALL")
    broken, bar = rows.dropna(subset="breaking_point"), f"more than {100 * max_drop:g} points"
    of = f"of {counted(len(rows), 'perturbation')}"
    if len(broken):
        unsure = (broken["status"] == "open").sum()
        first = f"Accuracy {'may fall' if unsure else 'falls'} by {bar} under {len(broken)} {of}"
        first += f", but too few samples ran to settle that for {unsure}" * bool(unsure)
        first += f". Soonest: {_some(broken)}."
    else:
        first = f"Accuracy falls by {bar} under none {of}. At worst, {_some(rows.head(1))}."
        if (rows["drop_high"] > max_drop).any():
            first += " The samples are too few to rule out a larger fall."
    clean, together = summary.iloc[0], summary.iloc[-1]
    sentences = [
        first,
        f"On {counted(clean['n'], 'sample')}, accuracy is {_ACCURACY(clean)} clean and "
        f"{_ACCURACY(together)} over all perturbed sets: a robustness score of "
        f"{decimals(together['robustness_score'], 3)}.",
    ]
    corrupted = summary[summary["perturbation"].isin(IMAGENET_C)]
    if len(corrupted) and corrupted["n"].all():
        sentences[1] += (
            f" Mean error over {corrupted['perturbation'].nunique()} of ImageNet-C's corruptions "
            f"is {percent(1 - corrupted['accuracy'].mean())}, which is not the official mCE."
        )
    columns: dict[str, str | Cell] = {
        "Perturbation": "perturbation",
        "Breaking point": lambda row: (
            "holds" if pd.isna(row["breaking_point"]) else number(row["breaking_point"])
        ),
        "Points lost there, or at worst": _LOST,
    }
    if _how_far(rows):
        columns |= {
            "Samples": shown("n", number),
            "Settled": lambda row: yes_no(row["status"] != "open"),
        }
    return Block(
        "What breaks the model, and how soon?",
        sentences + _sampled(summary),
        results.figure("robustness/accuracy"),
        "Severity 0 is the clean data. A strong perturbation can also destroy what the label "
        "rests on, so look at the examples before you blame the model.",
        table("robustness/breaking_points.csv", rows, columns),
    )


def _subgroups(results: Results) -> Block:
    rows = results.table("robustness/subgroups").query("perturbation == @ALL")
    parts = rows[rows["subgroup"] != ALL].sort_values("drop_low", ascending=False)
    sentence = "The reference has no subgroups. Set columns.subgroups to see who loses most."
    if len(parts):
        sentence = (
            f"Over all perturbed sets, the clearest loss is that of {parts['subgroup'].iloc[0]}: "
            f"{_LOST(parts.iloc[0])} points, against {_LOST(rows.iloc[0])} for the whole."
        )
    columns: dict[str, str | Cell] = {"Subgroup": "subgroup", "n": "n"}
    columns |= {"Accuracy, all sets": _ACCURACY, "Points lost": _LOST}
    return Block(
        "For whom?",
        [sentence],
        results.figure("robustness/subgroups"),
        "Small subgroups vary by chance. A model that falls back on one class can even gain on "
        "the subgroups of that class.",
        table("robustness/subgroups.csv", rows, columns),
    )


def _coverage(results: Results, summary: pd.DataFrame) -> Block:
    layers = results.table("robustness/layers")
    clean, together = summary.iloc[0], summary.iloc[-1]
    columns = _SET | {"Accuracy": _ACCURACY, "Macro F1": shown("macro_f1", decimals)}
    columns["Flipped"] = shown("flip_rate", percent)
    columns |= {name: shown(name, number if name == "tknp" else percent) for name in CALCULATORS}
    return Block(
        "How much of the network do they reach?",
        [
            f"Of {layers['neurons'].sum():,} neurons (by {clean['unit']}) in "
            f"{counted(len(layers), 'layer')}, the perturbed sets drive "
            f"{percent(together['snac'])} above their bounds, and the clean data "
            f"{percent(clean['snac'])}."
        ],
        results.figure("robustness/coverage"),
        "Coverage says how far a set strays inside the network. It is no measure of quality, and "
        "it grows with the number of samples.",
        table("robustness/summary.csv", summary, columns | _how_far(summary)),
    )


def _search(results: Results) -> list[Block]:
    rows = results.table("robustness/search_summary")
    if rows.empty:
        return []
    sentences = []
    for _, row in rows[rows["guide"] != "random"].iterrows():
        winner = "The guided search" if row["wins"] > row["losses"] else "Random search"
        sentences.append(
            f"Guided by {row['guide']}, the search flips {percent(row['flipped'])} of "
            f"{counted(row['samples'], 'sample')}, and random search "
            f"{percent(rows['flipped'].iloc[-1])}. "
            f"Its chain is the milder on {row['wins']:g} and the harsher on {row['losses']:g}. "
            + (f"{winner} wins" if row["p_value"] <= 0.05 else "Neither is clearly better")
            + f" (p = {row['p_value']:.2g})."
        )
    totals: dict[str, str | Cell] = {
        "Guide": "guide",
        "Flipped": ranged("flipped", "flipped_low", "flipped_high"),
        "Mean cost where all flip": shown("mean_cost", decimals),
        "Model calls a sample": shown("model_calls", number),
    }
    found = (
        results.table("robustness/search").dropna(subset="cost").sort_values("cost", kind="stable")
    )
    chains: dict[str, str | Cell] = {"Row": "row", "True class": "true_class", "Chain": "chain"}
    chains |= {"Cost": shown("cost", number), "Predicted": "predicted_class", "Guide": "guide"}
    return [
        Block(
            "How little does it take to flip a sample?",
            sentences,
            table=table("robustness/search_summary.csv", rows, totals),
        ),
        Block(
            "The mildest chains found",
            ["A chain's cost is the sum of its severities. A milder one may exist."],
            table=table("robustness/search.csv", found.drop_duplicates("row"), chains),
        ),
    ]


def _examples(results: Results, kind: str) -> Block:
    rows, folder = results.table("robustness/examples"), results.folder / "robustness"
    cards = []
    if kind != "image":
        cards.append(
            Card(
                "clean",
                [load_media(folder / rows["before"].iloc[0], f"“{rows['true_class'].iloc[0]}”")],
            )
        )
        for name, own in rows.groupby("perturbation", sort=False):
            picked = own.iloc[sorted({0, len(own) // 2, len(own) - 1})].itertuples()
            items = [
                load_media(
                    folder / r.after,
                    f"severity {r.severity}: "
                    + (f"“{r.predicted_class}”" if r.predicted_class else "not run"),
                    folder / r.before,
                )
                for r in picked
            ]
            cards.append(Card(str(name), items))
    return Block(
        "What does each perturbation do?",
        ["One sample of the reference, by severity and with the model's answer."],
        results.figure("robustness/examples"),
        "Samples are perturbed at the model's own size or rate.",
        cards=cards,
    )


def _failures(results: Results) -> Block:
    rows, folder = results.table("robustness/failures"), results.folder / "robustness"
    saved = rows[rows["after"] != ""].sort_values("severity", kind="stable")
    saved = saved.drop_duplicates(["perturbation", "row"])
    turn = saved.groupby("perturbation").cumcount()
    picked = saved.loc[turn.sort_values(kind="stable").index[:_CARDS]]
    cards = [
        Card(
            f"Row {row.row}: {row.perturbation} {row.severity}",
            [
                load_media(folder / row.before, f"before: “{row.true_class}”", folder / row.after),
                load_media(
                    folder / row.after, f"after: “{row.predicted_class}”", folder / row.before
                ),
            ],
        )
        for row in picked.itertuples()
    ]
    if rows.empty:
        return Block("Which samples fail?", ["No sample turned from right to wrong."])
    pointer = (
        f"Here are {len(cards)}, the mildest of each perturbation first. robustness/failures.csv "
        "lists them all, with their seeds."
    )
    sentence = f"Samples turned from right to wrong {counted(len(rows), 'time')}."
    return Block("Which samples fail?", [sentence], cards=cards, pointer=pointer)


def section(results: Results) -> Section:
    kind, max_drop = (
        results.record["model"]["input"]["kind"],
        results.audit["robustness"]["max_drop"],
    )
    summary = results.table("robustness/summary")
    unnoticed, breaking = _unnoticed(results), _breaking(results, summary, max_drop)
    blocks = [unnoticed, breaking, _subgroups(results)]
    if not results.is_anonymous:
        blocks += [_examples(results, kind), _failures(results)]
    blocks += [*_search(results), _coverage(results, summary)]
    return Section("Robustness", [unnoticed.sentences[0], breaking.sentences[0]], blocks)
