"""The report's section on decision regions, and the data of its view of region maps."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from faultline.auditing.blocks import (
    Block,
    Cell,
    Section,
    linked,
    percent,
    points,
    ranged,
    shown,
    table,
    yes_no,
)
from faultline.auditing.cases import Case, SampleFile
from faultline.auditing.explorer import Explorer, records
from faultline.auditing.findings import Finding
from faultline.auditing.media import thumbnail_url
from faultline.auditing.plan import Plan
from faultline.auditing.results import Results
from faultline.errors import counted, listing
from faultline.stages.regions.maps import SHEET_CORNERS, WEIGHT_COLUMNS
from faultline.stages.regions.stage import VIRTUAL_IMAGES_FILE, Regions

_format_share = ranged("share", "low", "high")

_DRAGEN_WARNING = (
    "`grid: dragen` stretches each virtual image and can count points outside the triangle. "
    "Use its shares only to compare with DRAGen. The maps show the true mixtures."
)


def section(results: Results) -> Section:
    leading_blocks = [_preference_block(results)]
    if results.has("regions/over_prediction"):
        leading_blocks.append(_over_prediction_block(results))
    uses_dragen = results.scope.settings(Regions).grid == "dragen"
    return Section(
        "Decision regions",
        [sentence for block in leading_blocks for sentence in block.sentences],
        [*leading_blocks, _groups_block(results), _maps_block(results), _sheet_block(results)],
        [_DRAGEN_WARNING] if uses_dragen else [],
    )


def _preference_block(results: Results) -> Block:
    classes = results.table("regions/preferred")
    largest_first = classes.sort_values("share", ascending=False, kind="stable")
    columns: dict[str, str | Cell] = {
        "Class": "class",
        "Share": _format_share,
        "Even": shown("even_share", percent),
    }
    return Block(
        "Which class does the model fall back on?",
        [_describe_preference(classes)],
        results.figure("regions/composition"),
        "Three real images span a triangle of mixtures. Each bar is the share of that triangle "
        "which the model gives to each class, averaged over a group's triplets.",
        table("regions/preferred.csv", largest_first, columns),
    )


def _describe_preference(classes: pd.DataFrame) -> str:
    top = classes.sort_values(["preferred", "share"], kind="stable").iloc[-1]
    if top["even_share"] == 1:
        return "No preferred class can be named, because all triplets are of one class."
    even_share = percent(top["even_share"])
    share = f"{_format_share(top)} of the space between samples, where {even_share} would be even"
    if top["preferred"]:
        return f"The model prefers “{top['class']}”: that class holds {share}."
    return f"No class is clearly preferred. The largest, “{top['class']}”, holds {share}."


def _over_prediction_block(results: Results) -> Block:
    rows = results.table("regions/over_prediction")
    sentences = [
        _describe_over_prediction(str(candidate), classes)
        for candidate, classes in rows.groupby("candidate", sort=False)
    ]
    columns: dict[str, str | Cell] = {
        "Candidate": "candidate",
        "Class": "class",
        "Predicted": shown("predicted_share", percent),
        "True": shown("true_share", percent),
        "Excess (points)": ranged("excess", "low", "high", points),
        "Over-predicted": shown("over_predicted", yes_no),
        "Preferred": shown("preferred", yes_no),
    }

    def predicted_samples(row: pd.Series) -> dict[str, str]:
        return {"view": "images", "dataset": row["candidate"], "predicted": row["class"]}

    unlinked = table("regions/over_prediction.csv", rows, columns)
    return Block(
        "Is the preferred class over-predicted on new data?",
        sentences,
        table=linked(unlinked, rows, 2, predicted_samples),
    )


def _describe_over_prediction(candidate: str, classes: pd.DataFrame) -> str:
    preferred = classes[classes["preferred"]]
    if classes["true_share"].isna().all():
        named = classes.nlargest(1, "predicted_share") if preferred.empty else preferred
        top = named.iloc[0]
        return (
            f"On {candidate} the model predicts “{top['class']}” for "
            f"{percent(top['predicted_share'])}. Without labels, over-prediction cannot be checked."
        )

    over_predicted = classes[classes["over_predicted"].astype(bool)]
    if over_predicted.empty:
        return f"On {candidate} no class is clearly over-predicted."
    top = over_predicted.sort_values(["preferred", "excess"], kind="stable").iloc[-1]
    sentence = (
        f"On {candidate} the model over-predicts “{top['class']}”: "
        f"{percent(top['predicted_share'])} predicted against {percent(top['true_share'])} true."
    )
    if preferred.empty:
        return sentence
    if top["preferred"]:
        return f"{sentence} That is the preferred class."
    return f"{sentence} That is not the preferred class."


def _groups_block(results: Results) -> Block:
    summary = results.table("regions/summary")
    groups = results.table("regions/groups")
    used = groups[groups["triplets"] > 0]
    n_drawn = used["triplets"].sum()
    opening = f"{counted(n_drawn, 'triplet')} came from {counted(len(used), 'group')}."

    rows = summary[summary["level"] == "group"]
    true_class_rows = rows[rows["class"] == rows["true_class"]]
    if not true_class_rows.empty:  # it is empty where the triplets mix classes
        rows = true_class_rows.sort_values("share", kind="stable")
        weakest = rows.iloc[0]
        opening += (
            f" The group “{weakest['group']}” keeps least for its own class: "
            f"{_format_share(weakest)}."
        )

    sentences = [opening]
    n_scored = summary["triplets"].iloc[-1]  # the last rows are the overall ones
    if n_scored < n_drawn:
        sentence = (
            f"The preferred class was settled after {counted(n_scored, 'triplet')}, which spared "
            f"the other {n_drawn - n_scored:,}."
        )
        if unscored := list(used["group"][~used["group"].isin(summary["group"])]):
            sentence += f" None was run for {listing(unscored)}."
        sentences.append(sentence)
    if skipped := list(groups["group"][groups["triplets"] == 0]):
        sentences.append(f"Skipped for having fewer than three ids: {listing(skipped)}.")

    columns: dict[str, str | Cell] = {
        "Group": "group",
        "Class": "class",
        "Triplets": "triplets",
        "Ids": "ids",
        "Share": _format_share,
    }
    return Block(
        "Which groups lose their space?",
        sentences,
        results.figure("regions/share_correct"),
        "A mixture of three images of one class should keep that class. Below 100 %, the model "
        "changes its mind between real samples.",
        table("regions/summary.csv", rows, columns),
        pointer="regions/groups.csv lists all groups.",
    )


def _maps_block(results: Results) -> Block:
    worst = results.table("regions/maps").nsmallest(1, "share").iloc[0]
    sentence = (
        f"In the worst example triplet, from “{worst['group']}”, the true class keeps "
        f"{percent(worst['share'])} of the triangle."
    )
    return Block(
        "What do the regions look like?",
        [sentence],
        results.figure("regions/maps"),
        "Each point is a weighted mean of the images at the corners. Blue keeps the true class "
        "(the left image's, where classes are mixed) and red loses it.",
    )


def _sheet_block(results: Results) -> Block:
    sheet = results.table("regions/virtual_images")
    mixtures = sheet[sheet[WEIGHT_COLUMNS].max(axis=1) < 1]
    n_wrong = (mixtures["class"] != mixtures["true_class"]).sum()
    return Block(
        "What does the model see between the samples?",
        [f"The model gives a wrong class to {n_wrong} of the {len(mixtures)} example mixtures."],
        results.figure("regions/virtual_images"),
        "The same triplets as in the maps. They lean to the worst cases, so this is no error rate.",
    )


def view(results: Results, explorer: Explorer) -> list[dict[str, object]]:
    """The JSON of each example triplet, as view.js reads it."""
    triplets = results.table("regions/virtual_images")["triplet"].unique()
    sheet_images = np.load(str(results.cache_file(VIRTUAL_IMAGES_FILE)))
    corner_images = dict(zip(triplets, sheet_images[:, SHEET_CORNERS], strict=True))
    shares = results.table("regions/composition").sort_values("share", kind="stable")
    winners = shares.drop_duplicates("triplet", keep="last").set_index("triplet")
    corners = results.table("regions/triplets").sort_values("corner").groupby("triplet")["row"]
    examples = []
    for triplet, rows in results.table("regions/maps").groupby("triplet", sort=False):
        (example,) = records(rows[["group", "true_class", "example", "share"]].head(1))
        example["points"] = rows[[*WEIGHT_COLUMNS, "score", "class"]].to_numpy().tolist()
        example["corners"] = [thumbnail_url(image) for image in corner_images[triplet]]
        example["samples"] = explorer.show(corners.get_group(triplet), results.reference)
        example["winner"] = winners["class"][triplet]
        example["winner_share"] = float(winners["share"][triplet])
        examples.append(example)
    return examples


def edited_cases(_: Plan, results: Results, finding: Finding) -> Iterator[Case]:
    """The example blends of another class that the model gives to the preferred one."""
    if results.scope.settings(Regions).mix_classes:
        return  # such a blend has no right class
    sheet = results.table("regions/virtual_images")
    images = np.load(str(results.cache_file(VIRTUAL_IMAGES_FILE)))
    for (_, row), image in zip(sheet.iterrows(), np.concatenate(images), strict=True):
        if row["class"] == finding.subject != row["true_class"]:
            edited = SampleFile.of(image)
            yield Case(dataset=results.reference, class_=row["true_class"], edited=edited)
