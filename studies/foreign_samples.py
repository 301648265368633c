"""Are 5 % of foreign samples found, and how many of the named outliers are ordinary?"""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from faultline.arrays import Array
from faultline.data.images import read_image
from faultline.stats.sampling import derive_seed
from studies.common.domains import DOMAINS, Domain
from studies.common.models import Sample
from studies.common.results import Measurements, Row, Verdict
from studies.common.stages import search_outliers
from studies.common.timing import Workspace
from studies.config import ForeignSamples

_FOREIGN_SHARE = 0.05
_N_SAMPLES = 800  # the most on each side
_N_PHOTOS = 200


def _run_trial(
    domain: Domain, mask: Array | None, foreign: Sequence[Sample], rng: np.random.Generator
) -> Iterator[Row]:
    """One model meets a candidate with foreign samples, and two controls with none."""
    labels = domain.fine_labels
    ids = domain.column("id")
    train, rest = domain.split(rng, 0.3, 2 * _N_SAMPLES, mask)
    model = domain.fit_rows(train, labels, rng)
    in_reference = (rng.random(ids.max() + 1) < 0.5)[ids[rest]]
    reference, ordinary = rest[in_reference], rest[~in_reference]
    n_foreign = round(_FOREIGN_SHARE * len(ordinary))
    is_thinned = (labels[ordinary] % 2 == 0) & (rng.random(len(ordinary)) < 0.8)
    nothing = np.empty(0, int)
    candidates = {
        "foreign": (ordinary[n_foreign:], rng.choice(len(foreign), n_foreign, replace=False)),
        "none": (ordinary, nothing),
        "new mix": (ordinary[~is_thinned], nothing),
    }
    _, x = model(domain.take(reference))
    for case, (rows, chosen) in candidates.items():
        _, y = model(domain.take(rows) + [foreign[index] for index in chosen])
        groups = np.append(ids[rows], -1 - np.arange(len(chosen)))
        is_found, named = search_outliers(x, ids[reference], y, groups)
        is_foreign = named >= len(rows)
        yield {
            "case": case,
            "found": is_found,
            "named_share": is_foreign.sum() / len(chosen) if len(chosen) else np.nan,
            "false_discoveries": np.sum(~is_foreign) / max(len(named), 1),
        }


def measure(settings: ForeignSamples, workspace: Workspace) -> Measurements:
    digits, clothes, xrays, sentences = (
        DOMAINS[name](workspace.folders, workspace.scratch)
        for name in ("digits", "clothes", "xrays", "sentences")
    )
    folder = workspace.folders["photos"]
    paths = [folder / path for path in pd.read_csv(folder / "metadata.csv")["path"][:_N_PHOTOS]]
    photos = [read_image(path, xrays.samples[0].shape[:2], grey=True) for path in paths]
    is_film = sentences.column("kind") == "imdb"
    scenarios: dict[str, tuple[Domain, Array | None, Sequence[Sample]]] = {
        "garments among digits": (digits, None, clothes.samples),
        "digits among garments": (clothes, None, digits.samples),
        "photos among X-rays": (xrays, xrays.column("kind") == "nih", photos),
        "film reviews among others": (sentences, ~is_film, sentences.take(np.flatnonzero(is_film))),
    }
    rows = []
    for name, scenario in scenarios.items():
        for seed in range(settings.seed, settings.seed + settings.audits):
            rng = np.random.default_rng(derive_seed(seed, "foreign samples", name))
            rows += [{"scenario": name, **row} for row in _run_trial(*scenario, rng)]
    runs = pd.DataFrame(rows)
    verdicts = [
        Verdict.of_share(f"Audits that find outliers, in the case “{case}”", its_runs["found"])
        for case, its_runs in runs.groupby("case", sort=False)
    ]
    table = runs.groupby(["scenario", "case"], sort=False).mean().reset_index()
    return Measurements(table, [verdict.sentence for verdict in verdicts])
