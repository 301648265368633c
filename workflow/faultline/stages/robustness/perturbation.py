"""Applying perturbators to a sample: seeded, chained, and with a probability."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar, cast

import numpy as np

from faultline.arrays import Array
from faultline.data.kinds import IMAGES, ROWS, SOUNDS, TEXTS, Row
from faultline.data.sounds import Sound
from faultline.data.texts import edit_texts
from faultline.errors import FaultlineError, suggestion
from faultline.stages.robustness.perturbators import PERTURBATORS, Perturbator
from faultline.stats.sampling import derive_seed

if TYPE_CHECKING:
    import pandas as pd

MAX_SEVERITY = 5

T = TypeVar("T")  # a sample
PerturbationLike = str | Perturbator | Sequence[str | Perturbator]


class _Adapter(Generic[T]):
    """Hands one kind of sample to a perturbator, and checks and converts what comes back.

    The checks of a result are for users' own perturbators.
    """

    kind: str  # its key in PERTURBATORS

    def is_empty(self, sample: T) -> bool:
        return not sample

    def working_copy(self, sample: T) -> T:
        """The sample as perturbators take it. They may change it in place."""
        return sample

    def restore(self, result: T, sample: T) -> T:
        """A perturbator's result, in the range, shape and type of `sample`."""
        return result

    def apply(self, sample: T, step: "Step", severity: int, rng: np.random.Generator) -> T:
        working_copy = self.working_copy(sample)
        try:
            result = step.perturbator(working_copy, severity, rng)
            if not isinstance(result, type(sample)):
                raise FaultlineError(
                    f"it returned {type(result).__name__}, not {type(sample).__name__}"
                )
            return self.restore(result, sample)
        except Exception as error:  # users' own code can raise anything
            cause = error if isinstance(error, FaultlineError) else repr(error)
            raise FaultlineError(
                f"The perturbator {step.name!r} failed at severity {severity}: {cause}."
            ) from error


class _ImageAdapter(_Adapter[Array]):
    kind = IMAGES.name

    def is_empty(self, sample: Array) -> bool:
        return IMAGES.is_empty(sample)

    def working_copy(self, sample: Array) -> Array:
        if sample.ndim not in (2, 3) or sample.shape[2:] not in ((), (1,), (3,)):
            raise FaultlineError(
                f"An image has the shape {sample.shape}. Give (height, width), with a last axis "
                "of 1 or 3 or none. Wrap a waveform in Sound."
            )
        image = np.atleast_3d(sample).astype(np.float32) / np.float32(_white_level(sample))
        if not (image.min() >= 0 and image.max() <= 1):
            raise FaultlineError(
                "An image of floats must lie from 0 to 1. Divide it, or give uint8."
            )
        return image

    def restore(self, result: Array, sample: Array) -> Array:
        image = np.atleast_3d(result)
        _check_floats(image, np.atleast_3d(sample).shape)
        image = np.clip(image, 0, 1)
        if sample.dtype.kind != "f":
            image = np.rint(image * _white_level(sample))
        return image.astype(sample.dtype).reshape(sample.shape)


def _white_level(image: Array) -> int:
    if image.dtype.kind == "f":
        return 1
    if image.dtype not in (np.uint8, np.uint16):
        raise FaultlineError(f"An image holds {image.dtype}. Give uint8, uint16 or floats.")
    return np.iinfo(image.dtype).max


def _check_floats(values: Array, shape: tuple[int, ...]) -> None:
    if values.shape != shape:
        raise FaultlineError(f"it turned the shape {shape} into {values.shape}")
    if values.dtype.kind != "f" or not np.isfinite(values).all():
        raise FaultlineError("it must return finite floats, on the scale that it was given")


class _SoundAdapter(_Adapter[Sound]):
    kind = SOUNDS.name

    def is_empty(self, sample: Sound) -> bool:
        return SOUNDS.is_empty(sample)

    def working_copy(self, sample: Sound) -> Sound:
        waveform = np.array(sample.waveform)
        if waveform.ndim != 1 or waveform.dtype.kind != "f" or not (np.abs(waveform) <= 1).all():
            raise FaultlineError("A waveform must be one row of floats from −1 to 1. Convert it.")
        return Sound(waveform, sample.rate)

    def restore(self, result: Sound, sample: Sound) -> Sound:
        if result.rate != sample.rate:
            raise FaultlineError("it changed the sound's rate")
        _check_floats(result.waveform, sample.waveform.shape)
        waveform = np.clip(result.waveform, -1, 1).astype(sample.waveform.dtype)
        return Sound(waveform, sample.rate)


class _TextAdapter(_Adapter[str]):
    kind = TEXTS.name

    def apply(self, sample: str, step: "Step", severity: int, rng: np.random.Generator) -> str:
        """Each text of a pair is perturbed by itself."""
        return edit_texts(sample, partial(super().apply, step=step, severity=severity, rng=rng))


class _RowAdapter(_Adapter[Row]):
    kind = ROWS.name

    def working_copy(self, sample: Row) -> Row:
        return sample.copy()

    def restore(self, result: Row, sample: Row) -> Row:
        if result.keys() != sample.keys():
            raise FaultlineError("it added or removed a column")
        return result


class _TableAdapter(_Adapter["pd.DataFrame"]):
    kind = "table"

    def is_empty(self, sample: "pd.DataFrame") -> bool:
        return not sample.size

    def working_copy(self, sample: "pd.DataFrame") -> "pd.DataFrame":
        return sample.copy()


_ADAPTERS: dict[type, _Adapter[Any]] = {
    Sound: _SoundAdapter(),
    str: _TextAdapter(),
    np.ndarray: _ImageAdapter(),
    dict: _RowAdapter(),
}


def _adapter_for(sample: object) -> _Adapter[Any]:
    for sample_type, adapter in _ADAPTERS.items():
        if isinstance(sample, sample_type):
            return adapter
    if hasattr(sample, "columns"):  # spares importing pandas
        return _TableAdapter()
    raise _unsupported(sample)


def _unsupported(sample: object) -> FaultlineError:
    return FaultlineError(
        f"The sample is a {type(sample).__name__}. Give an array, a Sound, a str or a DataFrame."
    )


def perturbator_kind(sample: object) -> str:
    """The key in PERTURBATORS for a sample that is given to the Python API."""
    if isinstance(sample, dict):  # a row's perturbators need the columns that a model records
        raise _unsupported(sample)
    return _adapter_for(sample).kind


class Step(NamedTuple):
    name: str  # it seeds the step's random draws
    perturbator: Perturbator


@dataclass(frozen=True)
class Perturbation:
    """A chain of named perturbators, each applied with `probability`. It is a perturbator too."""

    steps: tuple[Step, ...]
    probability: float = 1.0

    def apply(self, sample: T, severities: Sequence[int], seed: int) -> T:
        """With a severity for each step."""
        occurrences: Counter[str] = Counter()
        for step, severity in zip(self.steps, severities, strict=True):
            occurrences[step.name] += 1
            # A stream per step, so that a step draws the same in any chain and at any severity.
            rng = np.random.default_rng(derive_seed(seed, step.name, occurrences[step.name]))
            adapter = _adapter_for(sample)
            if not severity or adapter.is_empty(sample) or rng.random() >= self.probability:
                continue
            if isinstance(step.perturbator, Perturbation):
                sample = step.perturbator(sample, severity, seed)
            else:
                sample = adapter.apply(sample, step, severity, rng)
        return sample

    def __call__(self, sample: T, severity: int, seed: int | np.random.Generator) -> T:
        # As a step of another chain, it is given that chain's seed rather than a generator.
        return self.apply(sample, [severity] * len(self.steps), cast(int, seed))


NO_PERTURBATION = Perturbation(())


def as_perturbation(steps: PerturbationLike, kind: str, probability: float = 1.0) -> Perturbation:
    """From a built-in perturbator's name, a function, or a list of these."""
    if isinstance(steps, str) or callable(steps):
        steps = [steps]
    return Perturbation(tuple(_as_step(step, kind) for step in steps), probability)


def _as_step(step: str | Perturbator, kind: str) -> Step:
    if not isinstance(step, str):
        function = getattr(step, "func", step)  # a partial goes by the name of its function
        return Step(getattr(function, "__name__", "custom"), step)
    built_in = PERTURBATORS[kind]
    if step not in built_in:
        remedy = suggestion(step, built_in, 30)
        raise FaultlineError(f"There is no {kind} perturbator {step!r}. {remedy}")
    return Step(step, built_in[step])


def perturb(
    sample: T,
    perturbation: PerturbationLike,
    severity: int | Sequence[int],
    seed: int = 0,
    *,
    probability: float = 1.0,
) -> T:
    """A changed copy of `sample`, of the same shape and type. Severity 0 changes nothing.

    A sample is an image (height, width[, 1 or 3]) of uint8, uint16 or floats from 0 to 1; a
    `Sound`; a text; or a DataFrame. `perturbation` is a name, a function
    `(sample, severity, rng)`, or a list of them to chain, with one severity or one each.

    >>> perturb(np.array([[0, 255]], dtype=np.uint8), "flip", 1)
    array([[255,   0]], dtype=uint8)
    """
    chain = as_perturbation(perturbation, perturbator_kind(sample), probability)
    n_steps = len(chain.steps)
    severities = [severity] * n_steps if np.isscalar(severity) else severity
    assert isinstance(severities, Sequence | np.ndarray)
    allowed = range(MAX_SEVERITY + 1)
    if len(severities) != n_steps or any(level not in allowed for level in severities):
        raise FaultlineError(f"severity is {severity}. Give 0 to 5: one, or one for each step.")
    if not 0 <= probability <= 1:
        raise FaultlineError(f"probability is {probability}. It must lie from 0 to 1.")
    return chain.apply(sample, [int(level) for level in np.array(severities)], seed)
