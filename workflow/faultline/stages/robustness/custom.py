"""The perturbations that a config names: built in, chained, or the user's own functions."""

import importlib.util
import pkgutil
import runpy
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

from faultline.data.sounds import Sound, read_sound, sound_files
from faultline.errors import FaultlineError, suggestion
from faultline.models.audio_input import AudioInput
from faultline.models.row_input import RowInput
from faultline.models.spec import Input
from faultline.stages.robustness.config import Custom
from faultline.stages.robustness.perturbation import Perturbation
from faultline.stages.robustness.perturbators import PERTURBATORS, Perturbator

_RECORDING_SECONDS = 60  # of each file, since all are held in memory


def source_file(function: str) -> Path:
    """The file that defines `FILE.py:NAME` or `MODULE:NAME`."""
    place = function.rpartition(":")[0]
    try:
        found = None if place.endswith(".py") else importlib.util.find_spec(place)
    except (ImportError, ValueError):
        found = None
    path = Path(found.origin if found and found.origin else place)
    if not path.is_file():
        raise FaultlineError(
            f"{function}: {place} is neither a file nor an installed module. Write it as "
            "FILE.py:NAME, relative to the working directory."
        )
    return path


def load_function(function: str) -> Perturbator:
    source_file(function)
    place, _, name = function.rpartition(":")
    try:
        names = (
            runpy.run_path(place) if place.endswith(".py") else vars(pkgutil.resolve_name(place))
        )
    except Exception as error:  # users' own code can raise anything
        raise FaultlineError(f"{place} failed to load: {error!r}. Mend it.") from error
    if not callable(names.get(name)):
        known = [key for key, value in names.items() if callable(value)]
        raise FaultlineError(f"{place} has no function {name!r}. {suggestion(name, known)}")
    return names[name]


def _recordings(folder: str, rate: int) -> list[Sound]:
    sounds = []
    for path in sound_files(Path(folder)):
        try:
            sounds.append(read_sound(path, rate, _RECORDING_SECONDS))
            if not sounds[-1].waveform.any():
                raise FaultlineError("it is silent")
        except FaultlineError as error:
            raise FaultlineError(f"{path}: {error}. Remove it from the recordings.") from error
    return sounds


def configured(
    name: str,
    form: Input,
    custom: Mapping[str, Custom],
    recordings: Mapping[str, str],
) -> Perturbation:
    own = custom.get(name)
    if own and own.function:
        return Perturbation(
            ((own.function.rpartition(":")[2], load_function(own.function)),), own.probability
        )
    if own:
        inner = [(step, configured(step, form, custom, recordings)) for step in own.chain]
        # A built-in step stands in the chain itself, so that `perturb` replays it from a list.
        steps = [(step, one) if step in custom else one.steps[0] for step, one in inner]
        return Perturbation(tuple(steps), own.probability)
    function: Any = PERTURBATORS[form.kind][name]
    if isinstance(form, RowInput):
        function = partial(function, columns=form.columns)
    elif isinstance(form, AudioInput) and name in recordings:
        function = partial(function, recordings=_recordings(recordings[name], form.rate))
    return Perturbation(((name, function),))
