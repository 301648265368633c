"""A model's `preprocess`, `audio` and `text` sections: how a sample becomes its input."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Discriminator, Field, PositiveFloat, Tag, model_validator

from faultline import limits
from faultline.config.section import Distinct, OneOrMore, Section, Text

Kind = Literal["image", "audio", "text", "row"]
Resample = Literal["bilinear", "bicubic", "lanczos", "nearest", "box", "hamming"]
CropAs = Literal["exact", "torchvision", "transformers"]
Alpha = Literal["white", "drop"]
Channels = Literal["grey", "rgb", "bgr"]
Layout = Literal["channels_first", "channels_last"]
TextEnd = Literal["left", "right"]
_SideLength = Annotated[int, Field(ge=1, le=8192)]


# Some keys take either a value or a keyword. With the form tagged, a mistake gets one message
# and not one for each form. The config's loader drops these tags from its messages.
def _tag_by_type(value: object) -> str:
    return "[chosen]" if isinstance(value, str) else "[given]"


def _tag_by_spelling(value: object) -> str:
    return "[chosen]" if str(value).isalpha() else "[given]"


PixelRange = Annotated[
    Annotated[tuple[float, float], Tag("[given]")]
    | Annotated[Literal["per_image"], Tag("[chosen]")],
    Discriminator(_tag_by_type),
]
CategoryCodes = Annotated[
    Annotated[Distinct[Text], Tag("[given]")] | Annotated[Literal["as_is"], Tag("[chosen]")],
    Discriminator(_tag_by_type),
]
_TokenLimit = Annotated[
    Annotated[int, Field(ge=4), Tag("[given]")] | Annotated[Literal["unlimited"], Tag("[chosen]")],
    Discriminator(_tag_by_spelling),
]


def _expand_square(size: object) -> object:
    return (size, size) if isinstance(size, int | str) else size


class Preprocessing(Section):
    """How an image becomes the model's input."""

    size: Annotated[tuple[_SideLength, _SideLength], BeforeValidator(_expand_square)] | None = None
    """[height, width] in pixels. Inferred where the graph fixes it."""
    resize: bool = True
    """If false, an image must have `size` already. With `crop: 1`, that much of its centre is
    cut out."""
    crop: float | None = Field(default=None, gt=0, le=1)
    """Keep the aspect ratio and cut out this share of the centre (0.875 is ImageNet's 224 of
    256). Without it, the whole image is stretched to `size`."""
    squash: bool = False
    """Stretch the whole image even with `crop`, which then takes that share of both sides."""
    crop_as: CropAs = "exact"
    """`exact` crops between pixels. The others first resize to whole pixels, and round as that
    library does. timm follows `torchvision`."""
    resample: Resample = "bilinear"
    """Pillow's filter for resizing."""
    antialias: bool = True
    """If false, `bilinear` reads only the four nearest pixels, as TensorFlow and OpenCV do."""
    channels: Channels | None = None
    """The colours that the model takes. Inferred: `grey` for one channel, `rgb` for three."""
    layout: Layout | None = None
    """Where the channel axis is. Inferred where the graph shows it."""
    alpha: Alpha = "white"
    """Whether a transparent image is laid on white, or its alpha channel is dropped."""
    pixel_range: PixelRange | None = None
    """The values that become 0 and 255 in every image of more than 8 bits, such as [0, 4095] for
    12 bits, or `per_image` for each image's own lowest and highest. In DICOM files they are
    rescaled values, and replace the files' windows."""
    clip: bool = False
    """Whether values outside `pixel_range` are clipped, as by a CT window. Otherwise they stop
    the run."""
    divide_by: PositiveFloat | None = None
    """Pixels run from 0 to 255 and are divided by this. Inferred: 255, or 1 for an integer
    input."""
    mean: OneOrMore[float] = [0.0]
    """Subtracted next: one value, or one per channel in the order of `channels`."""
    std: OneOrMore[PositiveFloat] = [1.0]
    """Divided by last: one value, or one per channel."""

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        if not self.antialias and self.resample != "bilinear":
            raise ValueError("`antialias: false` goes with `resample: bilinear`")
        if isinstance(self.pixel_range, tuple) and self.pixel_range[0] >= self.pixel_range[1]:
            raise ValueError("`pixel_range` must be [black, white], the lower value first")
        if self.clip and not self.pixel_range:
            raise ValueError("`clip` goes with `pixel_range`. Set that, or remove `clip`")
        return self


class LogMel(Section):
    """How a waveform becomes a log-mel spectrogram."""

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
    """How a sound becomes the model's input."""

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
    """How a text becomes the model's input."""

    path_keys = ("tokenizer",)

    tokenizer: str
    """The model's Hugging Face `tokenizer.json`."""
    max_tokens: _TokenLimit | None = None
    """Longer texts are cut, and of a pair the longer text first. `unlimited` cuts none. Inferred
    from the graph, then the tokenizer's files, and otherwise 512 if the model fails on more."""
    truncation_side: TextEnd | None = None
    """The end at which a long text is cut. Inferred from the tokenizer, and otherwise `right`."""
    padding_side: TextEnd | None = None
    """The end at which a short one is filled. Inferred likewise."""
    pad_token: str | None = None
    """The token that fills a short text. Inferred from the tokenizer's files. With none, texts go
    in one at a time."""
    pad_id: int | None = Field(default=None, ge=0)
    """That token's number, which wins over `pad_token`. Inferred: the model's `pad_token_id`, if
    the tokenizer names no such token."""
