"""What the inputs of all models share. It avoids onnx, which takes a second to import."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import ClassVar, Generic, Self, cast

import numpy as np
from pydantic_core import to_jsonable_python

from faultline.arrays import Array
from faultline.data.kinds import AnyKind, Sample, SampleT
from faultline.data.pixels import PixelRangeError
from faultline.data.samples import Samples
from faultline.errors import FaultlineError, MissingExtra
from faultline.models.port import Port


class ModelInput(ABC, Generic[SampleT]):
    """How one model reads samples, and turns them into the tensors that its graph takes.

    Subclasses are frozen dataclasses, which are stored as JSON. Their field `kind` tells them
    apart there.
    """

    input_kind: ClassVar[AnyKind]
    settings_to_check: ClassVar[str]  # it follows "Check the model's", when a call fails

    @property
    def one_at_a_time(self) -> bool:
        """Whether samples cannot share a batch."""
        return False

    @abstractmethod
    def load_sample(self, samples: Samples, index: int) -> SampleT:
        """One sample, as `feed` takes it. An error names the table's row."""

    @abstractmethod
    def example(self, rng: np.random.Generator) -> SampleT:
        """A random sample, for trial runs."""

    def feed(self, samples: Sequence[Sample]) -> dict[str, Array]:
        """The graph's input tensors by name, for samples of this input's kind."""
        return self._feed(cast(Sequence[SampleT], samples))

    @abstractmethod
    def _feed(self, samples: Sequence[SampleT]) -> dict[str, Array]: ...

    def remarks(self, samples: Samples) -> Iterator[str]:
        """What a user should know about how the model reads this dataset."""
        return iter(())

    def describe(self) -> dict[str, object]:
        """Its settings, for people to read. They hold no value of any sample."""
        return to_jsonable_python(self)

    def relocated(self, move: Callable[[str], str]) -> Self:
        """A copy in which `move` has been applied to every path."""
        return self


class FileInput(ModelInput[SampleT]):
    """The input of a model whose samples are files."""

    @abstractmethod
    def load(self, source: str) -> SampleT:
        """Read the file at this path."""

    def load_sample(self, samples: Samples, index: int) -> SampleT:
        source = samples.sources[index]
        try:
            return self.load(source)
        except MissingExtra:
            raise
        except PixelRangeError as error:
            raise PixelRangeError(f"{samples.place(index)}: {source}: {error}.") from error
        except FaultlineError as error:
            raise FaultlineError(
                f"{samples.place(index)}: {source}: {error}. Mend or remove it, "
                "or set `unreadable: skip` on the dataset."
            ) from error
        finally:
            samples.check_unchanged(index)


def describe_shape(port: Port) -> str:
    """The start of a message about an input that does not fit the config."""
    axes = [axis or "free" for axis in port.shape or ()]
    return f"its input {port.name!r} has the shape {axes}"
