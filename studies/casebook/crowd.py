"""The vision-language model's names for the fish photos, beside those of SECA's crowd workers."""

import json
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from sklearn.metrics import cohen_kappa_score

from faultline.mechanisms import typicality

_N_TYPICAL = 10
_LEVEL = 0.05
# The crowd's terms that the vocabulary can express, with the term that does. An animal's body is
# left out, since the model is told each image's class and would always be right.
_TERMS = {
    "head": "trout_head fish_head lobster_head shark_head",
    "fin": "trout_wing fish_wing shark_wing",
    "claw": "lobster_claw",
    "mouth": "shark_mouth",
    "hand": "fingers finger hand",
    "shirt": "tshirt",
    "cooking pot": "pot",
    "fruit": "lemon",
    "leg": "lobster_leg",
    **{term: term for term in ("plate", "water", "eye", "arm", "face", "trousers")},
}
_TERM_OF = {word: term for term, words in _TERMS.items() for word in words.split()}


def _agreement(answers: pd.DataFrame, regions: pd.DataFrame, paths: pd.Series) -> str:
    """On whether an image shows a term. The crowd named only what lay under its saliency maps."""
    named = regions.groupby(regions["row"].map(paths))["concept"].agg(set)
    crowd = []
    model = []
    for answer in answers[answers["image"].isin(named.index)].itertuples():
        terms = {_TERM_OF.get(word) for word in answer.words}
        crowd += [term in terms for term in _TERMS]
        model += [term in named[answer.image] for term in _TERMS]
    both = pd.DataFrame({"crowd": crowd, "model": model})
    return (
        f"The model names {both['model'][both['crowd']].mean():.0%} of the crowd's "
        f"{sum(crowd)} terms in the same image. Cohen's kappa is "
        f"{cohen_kappa_score(crowd, model):.2f}."
    )


def compare_with_crowd(fish: Path, audit: Path) -> Iterator[str]:
    lines = (fish / "annotations.jsonl").read_text("utf-8").splitlines()
    answers = pd.DataFrame(map(json.loads, lines))
    answers["words"] = [[box["object_label"] for box in boxes] for boxes in answers["boxes"]]
    crowd = typicality(list(answers["words"]), list(answers["predicted_label"]))
    ours = pd.read_csv(audit / "describe/concepts.csv")
    for name, rows in crowd.groupby("class"):
        typical = rows.nlargest(_N_TYPICAL, "typicality")["concept"]
        expressible = [word for word in typical if word in _TERM_OF]
        found = set(ours["concept"][(ours["class"] == name) & (ours["q_value"] <= _LEVEL)])
        missed = [word for word in expressible if _TERM_OF[word] not in found]
        yield (
            f"{name}: {len(expressible) - len(missed)} of the crowd's {len(expressible)} typical "
            f"concepts that the vocabulary has are recovered. Missed: "
            f"{', '.join(missed) or 'none'}."
        )
    paths = pd.read_csv(fish / "metadata.csv")["path"]
    regions = pd.read_csv(audit / "describe/regions.csv")
    yield _agreement(answers, regions, paths.set_axis(paths.index + 2))  # the header is row 1
    status = pd.read_csv(audit / "mechanisms/status.csv").iloc[0]
    n_images = len(pd.read_csv(audit / "mechanisms/saliency.csv"))
    yield f"The model answers for {status['model_labelled']} of the {n_images} images under study."
