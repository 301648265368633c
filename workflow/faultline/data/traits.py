"""What can be said of each sample: its attributes, features and measured properties."""

import json
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from faultline.data.features import FORMAT, Feature, holds_numbers, is_numeric
from faultline.data.kinds import TEXTS, kind_of_dataset, measure_sample
from faultline.data.samples import Samples
from faultline.data.spelling import number
from faultline.models.spec import Input
from faultline.parallel import ordered_map
from faultline.stats.folds import at_most

MOST_FILES = 5000  # of a dataset, that are opened to measure them


def _column(feature: Feature) -> pd.Series:
    if not holds_numbers(feature.values):
        return pd.Series(pd.Categorical.from_codes(feature.codes, feature.values))
    values = np.array([number(one) if is_numeric(one) else np.nan for one in feature.values])
    return pd.Series(values[feature.codes])


def _features(samples: Samples, logged: Path | None) -> Mapping[str, Feature]:
    if logged:
        return FORMAT.validate_json(logged.read_bytes())
    if not samples.features:
        return {}
    # Row by row, since all cells at once would take many times the memory of their codes.
    columns = [(dict[str, int](), list[int]()) for _ in samples.features]
    for cells in map(json.loads, samples.sources):
        for (places, codes), cell in zip(columns, cells, strict=True):
            codes.append(places.setdefault(cell, len(places)))
    return {
        name: Feature(list(places), codes)
        for name, (places, codes) in zip(samples.features, columns, strict=True)
    }


def _measured(samples: Samples, form: Input | None, threads: int) -> pd.DataFrame:
    if kind_of_dataset(samples) is TEXTS:
        return pd.DataFrame(map(TEXTS.measure, samples.sources), dtype=float)
    if not form or samples.features:
        return pd.DataFrame()

    def measure(index: int) -> dict[str, float]:
        found = measure_sample(form.load_sample(samples, index))
        with (
            suppress(OSError, Image.DecompressionBombError),
            Image.open(samples.sources[index]) as file,
        ):
            found["size in pixels"] = np.sqrt(file.width * file.height)
        return found

    rows = at_most(np.arange(len(samples)), MOST_FILES, np.random.default_rng(0)).tolist()
    return pd.DataFrame(ordered_map(measure, rows, threads), rows, dtype=float)


def traits_of(
    samples: Samples, form: Input | None, logged: Path | None, threads: int
) -> pd.DataFrame:
    """A column holds floats or categories. `logged` is the file of a logged model's features."""
    columns = dict(_measured(samples, form, threads).items())
    columns |= {
        name: pd.Series(cells, dtype="category") for name, cells in samples.subgroups.items()
    }
    columns |= {name: _column(one) for name, one in _features(samples, logged).items()}
    return pd.DataFrame(columns, index=range(len(samples)))
