"""Which samples the report shows, and their small pictures, texts or sounds."""

import base64
import io
from collections.abc import Iterable
from itertools import chain, zip_longest

import numpy as np
import pandas as pd
from PIL import Image

from faultline.arrays import Array
from faultline.auditing.explorer import Explorer
from faultline.auditing.media import as_media
from faultline.auditing.population import Population
from faultline.data.kinds import ROWS, TEXTS
from faultline.data.overlay import shown
from faultline.models.image_input import ImageInput
from faultline.models.model_input import load_sample

_SIDE = 128
_SOUND_BYTES = 8_000_000


def picture(pixels: Array, heat: Array | None = None) -> str:
    """A data address. A small image keeps its own pixels."""
    side = _SIDE if heat is not None else min(_SIDE, max(pixels.shape[:2]))
    image: Image.Image = shown(pixels.round().astype(np.uint8), heat, side)
    kind, file = "png" if side < 64 else "jpeg", io.BytesIO()
    image.save(file, kind, quality=80)
    return f"data:image/{kind};base64,{base64.b64encode(file.getvalue()).decode()}"


def chosen(population: Population, evidence: Iterable[list[int]], most: int) -> list[int]:
    """The samples that are evidence of something, then each kind of sample in turn."""
    starts, order = population.starts(), np.random.default_rng(0).permutation(len(population.truth))
    kinds = {name: codes for name, (_, codes) in population.subgroups().items()}
    frame = pd.DataFrame(list(kinds.values())).T if kinds else pd.DataFrame(index=range(len(order)))
    frame = frame.assign(
        dataset=np.repeat(range(len(starts) - 1), np.diff(starts)),
        truth=population.truth,
        said=population.predicted,
    ).iloc[order]
    turn = frame.groupby(list(frame.columns)).cumcount()
    first = (i for i in chain.from_iterable(zip_longest(*evidence)) if i is not None)
    kept = list(dict.fromkeys(first))[: most * 2 // 3]
    return list(dict.fromkeys([*kept, *turn.nsmallest(most).index.tolist()]))[:most]


def previews(explorer: Explorer, indices: Iterable[int]) -> dict[int, str]:
    """A picture or sound as a data address, or a text."""
    form, found, spent = explorer.population.form, {}, 0
    for index in indices:
        data, position = explorer.place(index)
        if data.features:
            found[index] = ROWS.preview(data.cells(position))
        elif data.text:
            found[index] = TEXTS.preview(data.sources[position])
        elif isinstance(form, ImageInput) and data.sources[position]:
            found[index] = picture(load_sample(form, data, position))
        elif form and data.sources[position] and spent < _SOUND_BYTES:
            found[index] = (
                "data:audio/wav;base64," + as_media(load_sample(form, data, position), "").content
            )
            spent += len(found[index])
    return found
