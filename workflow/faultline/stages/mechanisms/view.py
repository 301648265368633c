"""The data of the views of concepts, and each sample's saliency map."""

from typing import Any

import numpy as np
import pandas as pd

from faultline.auditing.explorer import Explorer, records
from faultline.auditing.population import Population
from faultline.auditing.results import Results
from faultline.data.samples import Samples

_RULES_SHOWN = 200


def _from_annotations(concepts: pd.DataFrame) -> Population:
    """With no model, the samples are the images that were annotated."""
    images = concepts.drop_duplicates("image")
    classes = sorted({*images["true_class"], *images["predicted_class"]})
    truth, predicted = (
        pd.Index(classes).get_indexer(images[f"{side}_class"]) for side in ("true", "predicted")
    )
    samples = Samples("", list(range(1, len(images) + 1)), list(images["image"]))
    return Population(
        classes, None, {"annotated": samples}, truth, predicted, np.full(len(images), np.nan)
    )


def view(results: Results, explorer: Explorer) -> dict[str, Any]:
    concepts, dataset = results.table("mechanisms/concepts"), results.reference
    if dataset:
        explorer.show(results.table("mechanisms/implicit_errors")["row"], dataset)
        mapped = explorer.show(results.table("mechanisms/saliency")["row"], dataset)
        files = (results.cache_file(f"mechanisms/{name}.npy") for name in ("pictures", "maps"))
        explorer.maps.update(
            zip(mapped, zip(*(np.load(str(f), "r") for f in files), strict=True), strict=True)
        )
    else:
        explorer.populate(_from_annotations(concepts))
        concepts["row"], dataset = pd.factorize(concepts["image"])[0] + 1, "annotated"
    concepts["index"] = explorer.indices(concepts["row"], dataset)
    verdicts = results.table("mechanisms/comparison")[["class", "mechanism", "verdict", "expected"]]
    return {
        "annotated": sorted(set(concepts["index"])),
        "concepts": [[c, sorted(own)] for c, own in concepts.groupby("concept")["index"] if c],
        "rules": list(results.table("mechanisms/rules")["mechanism"].unique()[:_RULES_SHOWN]),
        "verdicts": records(verdicts),
        "simulated": bool(results.audit["mechanisms"]["simulated"]),
    }
