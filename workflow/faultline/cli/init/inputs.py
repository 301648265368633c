"""What kind of sample a model takes, and how to feed it."""

import math
from collections.abc import Iterator
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from faultline.cli.check import THREADS
from faultline.cli.init import roles
from faultline.cli.init.draft import Draft
from faultline.config.schema import overlaid
from faultline.data.availability import find_unavailable
from faultline.data.cells import fold_header
from faultline.data.images import decode_image, open_image
from faultline.data.pixels import USUAL_RANGES, DeepImage, Range
from faultline.data.samples import Samples
from faultline.data.sounds import is_sound, read_sound
from faultline.data.tables import Table
from faultline.errors import FaultlineError, listing
from faultline.models.describe import describe, find_score_output
from faultline.models.graph import Graph
from faultline.models.row_input import match_columns, order_question, port_width, takes_rows
from faultline.models.spec import ModelSpec
from faultline.models.text_input import MASK

_USUAL_SIDE, _LARGEST_SIDE = 224, 512
_SCANNED, _SCANNED_IF_PLAIN = 1000, 100  # images, for the range of their values
PIXEL_RANGE = "Pixel range"  # the topic of its note
_HOW = "Here, use --set KEY=VALUE for any key."


def find_samples(draft: Draft, table: Table, graph: Graph, label: str | None) -> None:
    """Fills in the columns that hold them."""
    ports, columns, keys = graph.inputs, draft.dataset["columns"], draft.model_keys
    tokens = any(port.name in ("input_ids", MASK) for port in ports)
    tokens = tokens or ("int" in ports[0].dtype and ports[0].shape == (None, None))
    by_column = len(ports) > 1 or ports[0].dtype == "object" or not roles.lists_files(table)
    stated = draft.set_model.get("features") or draft.columns.get("features")
    if tokens or "text" in keys:
        if "text" not in keys:
            draft.questions.append(
                f"{graph.path} reads tokens, and no tokenizer.json lies beside it. Name that file "
                "with --set text.tokenizer=FILE."
            )
        columns["text"] = draft.columns.get("text") or roles.text_column(table)
    elif takes_rows(ports) and "audio" not in keys and (by_column or stated):
        with suppress(FaultlineError):  # a flat image or a waveform, if the table names files
            if len(ports) == 1 and ports[0].dtype != "object" and not stated:
                columns["path"], found = roles.file_keys(table, draft.set_dataset)
                return draft.dataset.update(found)
        columns |= {
            "path": None,
            "features": stated or _features(table, graph, label),
        }
        draft.model["features"] = columns["features"]
    else:
        columns["path"], found = roles.file_keys(table, draft.set_dataset)
        draft.dataset |= found


def _features(table: Table, graph: Graph, label: str | None) -> list[str]:
    ports, names = graph.inputs, [name for name in table.columns if name != label]
    if all(port_width(port) == 1 for port in ports):
        if all(found := match_columns(ports, names)):
            return list(map(str, found))
        if len(ports) > 1:
            lacking = [port.name for port, name in zip(ports, found, strict=True) if not name]
            raise FaultlineError(
                f"{table.path} lacks the model's input(s) {listing(lacking)}. Add them."
            )
    count = sum(port_width(port) or 0 for port in ports)
    unpredicted = [name for name in names if not roles.PREDICTED.search(fold_header(name))]
    unnumbered = [n for n in unpredicted if not roles.is_bookkeeping(n) or roles.is_time(n)]
    for own in (roles.plain_features(table, [str(label)]), unnumbered, unpredicted):
        if len(own) == count == 1:
            return own
        if len(own) == count:
            question = order_question(own, "--set 'features={}'")
            raise FaultlineError(f"{graph.path} {question}.")
    raise FaultlineError(
        f"{graph.path} takes {count or 'some'} features, and {table.path} has {len(names)} columns "
        "that could be. List them, in the order that it was fitted on, with "
        "--set 'features=[A, B]'."
    )


def readable(samples: Samples, most: int) -> Samples:
    """Some from all over the table, with labels if there are any."""
    rows = [i for i in range(len(samples)) if not samples.labels or samples.labels[i]]
    rows = [rows[i * len(rows) // most] for i in range(most)] if len(rows) > most else rows
    spread = samples.take(rows)
    broken = find_unavailable(spread, decode=True, threads=THREADS)
    if len(broken) == len(spread):
        raise FaultlineError(
            f"{spread.place(0)}: {spread.sources[0]}: {broken[0]}. Check the files."
        )
    return spread.take([index for index in range(len(spread)) if index not in broken])


def described(draft: Draft, graph: Graph) -> ModelSpec:
    """With the first of the settings that the graph runs with."""
    samples, given, errors = draft.samples(), draft.model, []
    for guess, note in _settings(draft, graph, samples):
        draft.model = overlaid(guess, given)
        try:
            spec = describe(graph.path, draft.checked_model().wiring(), samples)
        except FaultlineError as error:
            errors.append(str(error))
            continue
        draft.notes |= note
        if spec.input.kind == "image" and _guess_pixel_range(draft, samples):
            return describe(graph.path, draft.checked_model().wiring())
        return spec
    draft.model = given
    raise FaultlineError(f"{errors[-1]} {_HOW}")


def _guess_pixel_range(draft: Draft, samples: Samples) -> bool:
    """For deep images: the narrowest usual range that holds the values of those looked at."""
    if "pixel_range" in draft.model_keys.get("preprocess", {}):
        return False
    extents: list[Range] = []
    sources = list(dict.fromkeys(samples.sources))
    order = np.random.default_rng(0).permutation(len(sources))
    for count, index in enumerate(order[:_SCANNED]):
        if count == _SCANNED_IF_PLAIN and not extents:
            break
        with suppress(FaultlineError, OSError):  # `check` reports an unreadable file
            if isinstance(image := decode_image(Path(sources[index])), DeepImage):
                extents.append(image.extent)
    if not extents:
        return False
    low, high = min(low for low, _ in extents), max(high for _, high in extents)
    fitting = (usual for usual in USUAL_RANGES if usual[0] <= low and high <= usual[1])
    guess = list(next(fitting, (math.floor(low), math.ceil(high))))
    draft.model["preprocess"] = draft.model.get("preprocess", {}) | {"pixel_range": guess}
    draft.notes[PIXEL_RANGE] = (
        f"the images' values run from {low:g} to {high:g}, so `pixel_range: {guess}` is a guess. "
        "Set the values that were black and white in training."
    )
    return True


def check_output(draft: Draft, graph: Graph) -> None:
    try:
        find_score_output(graph, draft.model_keys.get("output"))
    except FaultlineError as error:
        raise FaultlineError(f"{graph.path}: {str(error).rstrip('.')}. {_HOW}") from error


def _settings(
    draft: Draft, graph: Graph, samples: Samples
) -> Iterator[tuple[dict[str, Any], dict[str, str]]]:
    """The one whose failure says most comes last."""
    keys, shape = draft.model_keys, graph.inputs[0].shape or (None,) * 4
    if samples.text:
        yield {}, {}
        return
    files = list(map(Path, readable(samples, 10).sources))
    if "audio" in keys or all(map(is_sound, files)):
        if sum(axis != 1 for axis in shape[1:]) > 1 and "log_mel" not in keys.get("audio", {}):
            raise FaultlineError(
                f"{graph.path} reads spectrograms. Say how they were made in training, as in --set "
                "audio.rate=16000 --set 'audio.log_mel={mels: 64, window: 400, hop: 160}'."
            )
        rate = read_sound(files[0], seconds=0.1).rate
        note = f"{rate} a second, as in the files. Set the rate that it was trained at."
        yield {"audio": {"rate": rate}}, {} if "rate" in keys.get("audio", {}) else {"Rate": note}
        return
    own = keys.get("preprocess", {})
    if sum(axis is None for axis in shape[1:]) >= 2:
        found = {open_image(file).size[::-1] for file in files}
        sizes = [size for size in found if len(found) == 1 and max(size) <= _LARGEST_SIDE]
        colours = [{}, {"channels": "rgb"}, {"channels": "grey"}]
        layouts = [{}, {"layout": "channels_first"}, {"layout": "channels_last"}]
        for size, layout, channels in product([*sizes, (_USUAL_SIDE,) * 2], layouts, colours):
            note = (
                f"the model takes any, so {list(size)} is a guess. Set the one it was trained at."
            )
            yield (
                {"preprocess": {"size": size} | layout | channels},
                {} if "size" in own else {"Size": note},
            )
    yield {}, {}
