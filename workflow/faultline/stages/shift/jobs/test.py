import json
import time
from pathlib import Path
from typing import Any

import numpy as np

from faultline.data.samples import load_samples
from faultline.data.stored_embeddings import check_dimensions
from faultline.errors import FaultlineError
from faultline.models.decision import Decision
from faultline.stages.shift.perturbation import perturbation_test
from faultline.stages.shift.rows import result_rows
from faultline.stages.shift.strata import strata
from faultline.stages.shift.subsample import subsample_test


def run_shift_test(
    candidate: str,
    test: str,
    options: dict[str, Any],
    naming: Decision | None,
    embeddings: tuple[Path, Path],
    samples: tuple[Path, Path],
    result: Path,
) -> None:
    x, y = (np.load(path, mmap_mode="r") for path in embeddings)
    described = [load_samples(path) for path in samples]
    check_dimensions(*described)
    x_ids, y_ids = (side.id_codes() if side.ids else None for side in described)
    if options.get("criterion") == "accuracy":
        options["labels"] = strata(described[0], naming)[0]
    run = subsample_test if test == "subsample" else perturbation_test
    started = time.perf_counter()
    try:
        found = run(x, y, x_ids=x_ids, y_ids=y_ids, **options)
    except FaultlineError as error:
        raise FaultlineError(f"The shift test on {candidate!r}: {error}") from error
    about = {"candidate": candidate, "test": test, "distance": options["distance"]}
    about["calibration"] = options["calibration"]
    made = result_rows(found, published=options["calibration"] == "published")
    tables = {name: [about | row for row in rows] for name, rows in made.items()}
    result.write_text(json.dumps(tables | {"seconds": time.perf_counter() - started}))
