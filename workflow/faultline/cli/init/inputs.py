"""What kind of sample a model takes, and how to feed it."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import product
from pathlib import Path

import numpy as np

from faultline.cli.init.columns import (
    guess_file_column,
    guess_text_columns,
    is_bookkeeping,
    is_prediction_name,
    is_time_name,
    is_weight_name,
    lists_files,
)
from faultline.cli.init.draft import Draft, Keys
from faultline.cli.init.features import guess_features
from faultline.config.schema import overlaid
from faultline.data.availability import find_unavailable
from faultline.data.images import decode_image, open_image
from faultline.data.kinds import IMAGES, SOUNDS, kind_of_file
from faultline.data.pixels import USUAL_RANGES, DeepImage, Range
from faultline.data.samples import Samples
from faultline.data.sounds import read_sound
from faultline.data.tables import Table
from faultline.errors import FaultlineError, listing
from faultline.models.describe import describe, find_score_output
from faultline.models.graph import Graph
from faultline.models.row_input import match_columns, order_question, port_width, takes_rows
from faultline.models.spec import ModelSpec
from faultline.models.text_input import MASK
from faultline.parallel import THREADS

PIXEL_RANGE = "Pixel range"  # the topic of its note
_USUAL_SIZE = (224, 224)
_MAX_NATIVE_SIDE = 512  # larger images are unlikely to be fed at their own size
_N_SCANNED = 1000  # images, for the range of their values
_N_SCANNED_IF_8_BIT = 100
_SET_HINT = "Here, use --set KEY=VALUE for any key."


def check_score_output(draft: Draft, graph: Graph) -> None:
    try:
        find_score_output(graph, draft.model_keys.get("output"))
    except FaultlineError as error:
        raise FaultlineError(f"{graph.path}: {str(error).rstrip('.')}. {_SET_HINT}") from error


def guess_sample_columns(draft: Draft, table: Table, graph: Graph, label: str | None) -> None:
    """Fill in the columns that hold the samples: texts, features, or the names of files."""
    model_keys = draft.model_keys
    columns = draft.dataset["columns"]
    if _reads_tokens(graph) or "text" in model_keys:
        if "text" not in model_keys:
            draft.questions.append(
                f"{graph.path} reads tokens, and no tokenizer.json lies beside it. Name that file "
                "with --set text.tokenizer=FILE."
            )
        columns["text"] = draft.columns.get("text") or guess_text_columns(table)
        return

    user_features = draft.user_model.get("features") or draft.columns.get("features")
    needs_features = user_features or len(graph.inputs) > 1 or graph.inputs[0].dtype == "object"
    may_read_rows = takes_rows(graph.inputs) and "audio" not in model_keys
    if not may_read_rows or (not needs_features and lists_files(table)):
        _use_file_column(draft, table)
        return
    if not needs_features:
        with suppress(FaultlineError):  # a flat image or a waveform, if the table names files
            _use_file_column(draft, table)
            return
    features = user_features or _match_features(table, graph, label)
    columns["path"] = None
    columns["features"] = features
    draft.model["features"] = features


def _reads_tokens(graph: Graph) -> bool:
    if any(port.name in ("input_ids", MASK) for port in graph.inputs):
        return True
    return "int" in graph.inputs[0].dtype and graph.inputs[0].shape == (None, None)


def _use_file_column(draft: Draft, table: Table) -> None:
    column = guess_file_column(table, draft.user_dataset)
    draft.dataset["columns"]["path"] = column.name
    draft.dataset |= column.dataset_keys


def _match_features(table: Table, graph: Graph, label: str | None) -> list[str]:
    """The columns that the model's inputs name. The order within a matrix is never guessed."""
    ports = graph.inputs
    names = [name for name in table.columns if name != label]
    if all(port_width(port) == 1 for port in ports):
        matches = match_columns(ports, names)
        if all(matches):
            return list(map(str, matches))
        if len(ports) > 1:
            missing = [port.name for port, match in zip(ports, matches, strict=True) if not match]
            raise FaultlineError(
                f"{table.path} lacks the model's input(s) {listing(missing)}. Add them."
            )

    n_features = sum(port_width(port) or 0 for port in ports)
    widest = [name for name in names if not (is_prediction_name(name) or is_weight_name(name))]
    wider = [name for name in widest if not is_bookkeeping(name) or is_time_name(name)]
    for features in (guess_features(table, [str(label)]), wider, widest):
        if len(features) == n_features == 1:
            return features
        if len(features) == n_features:
            question = order_question(features, "--set 'features={}'")
            raise FaultlineError(f"{graph.path} {question}.")
    raise FaultlineError(
        f"{graph.path} takes {n_features or 'some'} features, and {table.path} has {len(names)} "
        "columns that could be. List them, in the order that it was fitted on, with "
        "--set 'features=[A, B]'."
    )


def readable_subset(samples: Samples, max_size: int) -> Samples:
    """Readable samples from all over the table, with labels if there are any."""
    indices = [i for i in range(len(samples)) if not samples.labels or samples.labels[i]]
    if len(indices) > max_size:
        indices = [indices[i * len(indices) // max_size] for i in range(max_size)]
    subset = samples.take(indices)
    broken = find_unavailable(subset, decode=True, threads=THREADS)
    if len(broken) == len(subset):
        raise FaultlineError(
            f"{subset.place(0)}: {subset.sources[0]}: {broken[0]}. Check the files."
        )
    return subset.take([index for index in range(len(subset)) if index not in broken])


@dataclass(frozen=True)
class _Guess:
    """Keys of the model to try, and the notes to show if the graph runs with them."""

    keys: Keys = field(default_factory=dict)
    notes: dict[str, str] = field(default_factory=dict)


def guess_input_settings(draft: Draft, graph: Graph) -> ModelSpec:
    """Fill in the first settings that the graph runs with, and describe the model with them."""
    samples = draft.read_samples()
    settled = draft.model
    last_error = ""
    for guess in _guesses(draft, graph, samples):
        draft.model = overlaid(guess.keys, settled)
        try:
            spec = describe(graph.path, draft.checked_model().wiring(), samples)
        except FaultlineError as error:
            last_error = str(error)
            continue
        draft.notes |= guess.notes
        if spec.input.input_kind is IMAGES and _guess_pixel_range(draft, samples):
            return describe(graph.path, draft.checked_model().wiring())
        return spec
    draft.model = settled
    raise FaultlineError(f"{last_error} {_SET_HINT}")


def _guesses(draft: Draft, graph: Graph, samples: Samples) -> list[_Guess]:
    """In the order to try them. The one whose failure says most comes last."""
    if samples.text:
        return [_Guess()]
    model_keys = draft.model_keys
    sample_shape = (graph.inputs[0].shape or (None,) * 4)[1:]
    files = [Path(source) for source in readable_subset(samples, 10).sources]
    if "audio" in model_keys or all(kind_of_file(file) is SOUNDS for file in files):
        user_audio = model_keys.get("audio", {})
        if sum(axis != 1 for axis in sample_shape) > 1 and "log_mel" not in user_audio:
            raise FaultlineError(
                f"{graph.path} reads spectrograms. Say how they were made in training, as in --set "
                "audio.rate=16000 --set 'audio.log_mel={mels: 64, window: 400, hop: 160}'."
            )
        rate = read_sound(files[0], seconds=0.1).rate
        note = f"{rate} a second, as in the files. Set the rate that it was trained at."
        return [_Guess({"audio": {"rate": rate}}, {} if "rate" in user_audio else {"Rate": note})]
    if sum(axis is None for axis in sample_shape) >= 2:
        has_size = "size" in model_keys.get("preprocess", {})
        return [*_free_size_guesses(files, has_size), _Guess()]
    return [_Guess()]


def _free_size_guesses(files: list[Path], has_size: bool) -> Iterator[_Guess]:
    """For a model that takes images of any size: the files' own size, then the usual one."""
    file_sizes = {open_image(file).size[::-1] for file in files}
    sizes = [size for size in file_sizes if len(file_sizes) == 1 and max(size) <= _MAX_NATIVE_SIDE]
    layouts = [{}, {"layout": "channels_first"}, {"layout": "channels_last"}]
    colours = [{}, {"channels": "rgb"}, {"channels": "grey"}]
    for size, layout, channels in product([*sizes, _USUAL_SIZE], layouts, colours):
        note = f"the model takes any, so {list(size)} is a guess. Set the one it was trained at."
        preprocess = {"size": size} | layout | channels
        yield _Guess({"preprocess": preprocess}, {} if has_size else {"Size": note})


def _guess_pixel_range(draft: Draft, samples: Samples) -> bool:
    """For images of over 8 bits, fill in the narrowest usual range that holds their values.

    Returns whether it did.
    """
    if "pixel_range" in draft.model_keys.get("preprocess", {}):
        return False
    extents = _scan_deep_images(samples)
    if not extents:
        return False
    low = min(low for low, _ in extents)
    high = max(high for _, high in extents)
    wide_enough = ([start, end] for start, end in USUAL_RANGES if start <= low and high <= end)
    guess = next(wide_enough, [math.floor(low), math.ceil(high)])
    draft.model["preprocess"] = draft.model.get("preprocess", {}) | {"pixel_range": guess}
    draft.notes[PIXEL_RANGE] = (
        f"the images' values run from {low:g} to {high:g}, so `pixel_range: {guess}` is a guess. "
        "Set the values that were black and white in training."
    )
    return True


def _scan_deep_images(samples: Samples) -> list[Range]:
    """The lowest and highest value of each image of over 8 bits, among a random choice."""
    extents: list[Range] = []
    sources = list(dict.fromkeys(samples.sources))
    order = np.random.default_rng(0).permutation(len(sources))
    for n_scanned, index in enumerate(order[:_N_SCANNED]):
        if n_scanned == _N_SCANNED_IF_8_BIT and not extents:
            break
        with suppress(FaultlineError, OSError):  # `check` reports an unreadable file
            image = decode_image(Path(sources[index]))
            if isinstance(image, DeepImage):
                extents.append(image.extent)
    return extents
