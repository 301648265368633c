"""Would the shift tests have noticed each set that the robustness stage perturbed?"""

import json
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from faultline.data.samples import load_samples
from faultline.models.decision import Decision
from faultline.parallel import ordered_map
from faultline.stages.shift.config import Shift
from faultline.stages.shift.perturbation import perturbation_test
from faultline.stages.shift.rows import result_rows
from faultline.stages.shift.subsample import subsample_test
from faultline.stages.shift.verdicts import decide
from faultline.stats.sampling import derive_seed, split_clean_and_perturbed


def run_on_perturbed(
    shift: Shift, decision: Decision, perturbations: list[str], severities: list[int], seed: int,
    samples: Path, reference: Path, chosen: Path, embeddings: list[Path], verdicts: Path,
    threads: int,
) -> None:  # fmt: skip
    """`embeddings` has files (samples, sets, dimensions), with NaN for what was not run, and
    `chosen` those samples' positions in the reference."""
    data, positions, clean = load_samples(samples), np.load(chosen), np.load(reference, "r")
    ids, names = data.id_codes(), list(product(perturbations, severities))
    sets = [one for path in embeddings for one in np.load(path, "r").swapaxes(0, 1)]
    # The perturbation test asks for more than the subsample test, so it would add no alarm.
    test = "subsample" if "subsample" in shift.tests else "perturbation"
    run: Any = subsample_test if test == "subsample" else perturbation_test
    options = shift.options(test)
    if shift.calibration == "permutation" and test == "subsample":
        options |= {"repeats": 1, "pairs": 2}  # these serve only the Fit Score and the figures

    def notice(index: int) -> dict[str, Any]:
        own_seed = derive_seed(seed, *names[index])
        ran = np.flatnonzero(~np.isnan(sets[index][:, 0]))
        old, new = split_clean_and_perturbed(ids, positions[ran], np.random.default_rng(own_seed))
        found: dict[str, Any] = {"noticed": None, "test": test, "compared": int(new.sum())}
        own = {"x_ids": ids[old], "y_ids": ids[positions[ran]][new]} if data.ids else {}
        if options.get("criterion") == "accuracy":
            own["labels"] = decision.truth(data)[old]
        for distance in shift.distances if old.any() and new.any() else ():
            result = run(clean[old], sets[index][ran[new]], distance, own_seed, **own, **options)
            rows = pd.DataFrame(result_rows(result)["tests"]).assign(
                candidate="", calibration=shift.calibration
            )
            verdict = decide(rows, shift.level, len(shift.distances))["verdict"][0]
            found["noticed"] = None if verdict == "undecided" else verdict == "shifted"
            found["effect_size"] = result.effect_size.value
            if found["noticed"]:
                return found | {"distance": distance}
        return found

    verdicts.write_text(json.dumps(list(ordered_map(notice, range(len(names)), threads))))
