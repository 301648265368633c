from pathlib import Path

import numpy as np
import pandas as pd

from faultline.data.results import write_result
from faultline.data.samples import load_samples
from faultline.mechanisms.cases import load_casebook
from faultline.mechanisms.outside import outside, region
from faultline.models.image_input import ImageInput
from faultline.models.spec import load_spec


def measure_outside(spec: Path, samples: Path, cases: Path, maps: Path, table: Path) -> None:
    form, data, heats = load_spec(spec).input, load_samples(samples), np.load(maps, "r")
    assert isinstance(form, ImageInput)
    index = {row: position for position, row in enumerate(data.rows)}
    rows = [
        (
            c.name,
            c.row,
            c.predicted,
            *outside(heats[c.position].astype("f"), region(data, index[c.row or 0], form)),
        )
        for c in load_casebook(cases).cases
    ]
    columns = ["image", "row", "predicted_class", "saliency_outside", "area_outside"]
    write_result(pd.DataFrame(rows, columns=columns).dropna(subset="area_outside"), table)
