"""Joins two stages: would the shift tests have noticed each perturbed set?"""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from faultline.config.shift import Shift
from faultline.data.results import read_result, write_result
from faultline.data.samples import load_samples
from faultline.jobs.perturbing import Choice
from faultline.parallel import ordered_map
from faultline.robustness.selection import disjoint_sides
from faultline.robustness.summary import is_harmful, perturbed_rows
from faultline.seeds import derive_seed
from faultline.shift.perturbation import perturbation_test
from faultline.shift.subsample import subsample_test


def notice_perturbations(
    choice: Choice,
    shift: Shift,
    max_drop: float,
    samples: Path,
    reference: Path,
    embeddings: list[Path],
    summary: Path,
    table: Path,
    threads: int,
) -> None:
    """`embeddings` has a file (samples, severities, dimensions) for each perturbation."""
    data, chosen = load_samples(samples), choice.select(samples)
    ids, clean = data.id_codes(), np.load(reference, mmap_mode="r")
    rows = perturbed_rows(read_result(summary)).reset_index(drop=True)
    sets = [one for path in embeddings for one in np.load(path, mmap_mode="r").swapaxes(0, 1)]
    # The perturbation test asks for more than the subsample test, so it would add no alarm.
    name = "subsample" if "subsample" in shift.tests else "perturbation"
    run: Any = subsample_test if name == "subsample" else perturbation_test
    unused = {"criterion", "threshold"} if name == "subsample" else {"pairs"}
    options = shift.model_dump(exclude={"tests", "distances", *unused})
    options["level"] = shift.level / len(shift.distances)  # as in the report's verdict
    if shift.calibration == "permutation":  # these serve only the Fit Score and the figures
        options |= {"repeats": 1, "pairs": 2} if name == "subsample" else {}

    def notice(index: int) -> dict[str, Any]:
        seed = derive_seed(choice.seed, rows["perturbation"][index], int(rows["severity"][index]))
        old, new = disjoint_sides(ids, chosen.positions, np.random.default_rng(seed))
        found: dict[str, Any] = {"noticed": None, "test": name, "compared": int(new.sum())}
        if not old.any():
            return found
        own = {"x_ids": ids[old], "y_ids": chosen.ids[new]} if data.ids else {}
        if options.get("criterion") == "accuracy":
            own["labels"] = choice.decision.truth(data)[old]
        for distance in shift.distances:
            result = run(clean[old], sets[index][new], distance, seed, **own, **options)
            found |= {"noticed": result.shifted, "effect_size": result.effect_size.value}
            if result.shifted:
                return found | {"distance": distance}
        return found

    columns = ["noticed", "test", "distance", "effect_size", "compared"]
    noticed = pd.DataFrame(ordered_map(notice, range(len(rows)), threads), columns=columns)
    rows = rows[["perturbation", "severity", "drop", "drop_low", "drop_high"]]
    rows = rows.assign(harmful=is_harmful(rows["drop"], max_drop)).join(noticed)
    unnoticed = rows["harmful"] & (rows["noticed"] != True)  # noqa: E712 - it can be blank
    write_result(rows.iloc[np.lexsort([-rows["drop"], ~unnoticed])], table)
