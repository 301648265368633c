"""A model's `audio` and `text` sections."""

from typing import Annotated, Literal

from pydantic import Discriminator, Field, PositiveFloat, Tag

from faultline import limits
from faultline.config.section import Distinct, Section, Text

Kind = Literal["image", "audio", "text", "row"]
Resample = Literal["bilinear", "bicubic", "lanczos", "nearest", "box", "hamming"]
CropAs = Literal["exact", "torchvision", "transformers"]
Alpha = Literal["white", "drop"]
PixelRange = Annotated[
    Annotated[tuple[float, float], Tag("[given]")]
    | Annotated[Literal["per_image"], Tag("[chosen]")],
    Discriminator(lambda value: "[chosen]" if isinstance(value, str) else "[given]"),
]
CategoryCodes = Annotated[
    Annotated[Distinct[Text], Tag("[given]")] | Annotated[Literal["as_is"], Tag("[chosen]")],
    Discriminator(lambda value: "[chosen]" if isinstance(value, str) else "[given]"),
]
_TokenLimit = Annotated[
    Annotated[int, Field(ge=4), Tag("[given]")] | Annotated[Literal["unlimited"], Tag("[chosen]")],
    Discriminator(lambda value: "[chosen]" if str(value).isalpha() else "[given]"),
]
End = Literal["left", "right"]


class LogMel(Section):
    mels: int = Field(default=64, ge=2, le=1024)
    """Mel bands, from 0 Hz to half the rate."""
    window: int = Field(default=400, ge=16, le=65_536)
    """Samples in a frame's Hann window and Fourier transform."""
    hop: int = Field(default=160, ge=1, le=65_536)
    """Samples from one frame to the next."""
    scale: Literal["htk", "slaney"] = "htk"
    """`htk` is torchaudio's default, and `slaney`, with bands of equal area, is librosa's."""
    floor: PositiveFloat = 1e-6
    """Added to the power before its natural logarithm is taken."""
    time_first: bool | None = None
    """Whether the model takes frames × mels, not mels × frames. Inferred from the graph."""


class Audio(Section):
    rate: int = Field(ge=1000, le=384_000)
    """The model's samples a second. Files are resampled to it."""
    seconds: float | None = Field(default=None, gt=0, le=limits.SOUND_SECONDS)
    """Sounds are cut, or filled with silence, at the end. Inferred where the graph fixes it.
    Otherwise each goes in whole, one a call."""
    log_mel: LogMel | None = None
    """Feed a log-mel spectrogram in place of the waveform; `{}` takes the defaults."""
    standardise: bool = False
    """Give each waveform a mean of 0 and a variance of 1 first, as wav2vec 2.0 expects."""
    mean: float = 0.0
    """Subtracted from the input."""
    std: PositiveFloat = 1.0
    """Divided by last. 0.230259 turns the natural logarithm into decibels."""


class Tokens(Section):
    path_keys = ("tokenizer",)

    tokenizer: str
    """The model's Hugging Face `tokenizer.json`."""
    max_tokens: _TokenLimit | None = None
    """Longer texts are cut, and of a pair the longer text first. `unlimited` cuts none. Inferred
    from the graph, then the tokenizer's files, and otherwise 512 if the model fails on more."""
    truncation_side: End | None = None
    """The end at which a long text is cut. Inferred from the tokenizer, and otherwise `right`."""
    padding_side: End | None = None
    """The end at which a short one is filled. Inferred likewise."""
    pad_token: str | None = None
    """The token that fills a short text. Inferred from the tokenizer's files. With none, texts go
    in one at a time."""
    pad_id: int | None = Field(default=None, ge=0)
    """That token's number, which wins over `pad_token`. Inferred: the model's `pad_token_id`, if
    the tokenizer names no such token."""
