"""The `models` section."""

from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Discriminator,
    Field,
    PositiveFloat,
    PositiveInt,
    PrivateAttr,
    Tag,
    model_validator,
)

from faultline.config.inputs import (
    Alpha,
    Audio,
    CategoryCodes,
    CropAs,
    Kind,
    PixelRange,
    Resample,
    Tokens,
)
from faultline.config.section import Distinct, Section, Several, Text

Channels = Literal["grey", "rgb", "bgr"]
Layout = Literal["channels_first", "channels_last"]
Scores = Literal["logits", "probabilities"]
_GPU_PROVIDERS = ("cuda", "tensorrt", "rocm", "migraphx")
HUB_PREFIX = "hf://"
Side = Annotated[int, Field(ge=1, le=8192)]


def _square(value: Any) -> Any:
    return (value, value) if isinstance(value, int | str) else value


def _unused_named(value: Any) -> Any:
    if not isinstance(value, list):
        return value
    return [f"({index})" if name == "" else name for index, name in enumerate(value)]


class Preprocess(Section):
    size: Annotated[tuple[Side, Side], BeforeValidator(_square)] | None = None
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
    mean: Several[float] = [0.0]
    """Subtracted next: one value, or one per channel in the order of `channels`."""
    std: Several[PositiveFloat] = [1.0]
    """Divided by last: one value, or one per channel."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not self.antialias and self.resample != "bilinear":
            raise ValueError("`antialias: false` goes with `resample: bilinear`")
        if isinstance(self.pixel_range, tuple) and self.pixel_range[0] >= self.pixel_range[1]:
            raise ValueError("`pixel_range` must be [black, white], the lower value first")
        if self.clip and not self.pixel_range:
            raise ValueError("`clip` goes with `pixel_range`. Set that, or remove `clip`")
        return self


class Train(Section):
    path_keys = ("backbone",)
    dataset_keys = ("dataset",)

    dataset: Text
    """The labelled dataset to fit on."""
    backbone: str | None = None
    """Fit a logistic head on this: an .onnx file, `timm/resnet18.a1_in1k`, or a folder with that
    model's `model.safetensors`. Without it, a scikit-learn network is fitted on the input."""
    layer: str | None = None
    """The backbone's tensor that the head reads. Inferred: the input of its last linear layer,
    or its output if it has no classifier."""
    hidden: Several[PositiveInt] = Field(default=[128], min_length=1)
    """The widths of the network's hidden layers."""
    epochs: PositiveInt = 50
    """The most passes of the network over the data."""
    l2: PositiveFloat = 1.0
    """The weight penalty: 1 / C for a head, and 1000 times scikit-learn's alpha for a network."""


class ClassFile(Section):
    path_keys = ("file",)

    file: str
    """A text file with one class a line, a JSON file, or a table.
    Names that repeat get their position added."""
    column: Text | None = None
    """The table's column of names."""


class Logged(Section):
    scores: Distinct[Text] = []
    """The columns of probabilities, in the order of `classes`. With two classes, one column is the
    second's. They may be logits, if the model has `scores: logits`."""
    label: Text | None = None
    """In place of `scores`: the column of predicted classes."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if bool(self.scores) == bool(self.label):
            raise ValueError("`predictions` needs exactly one of `scores` and `label`")
        return self


class Threshold(Section):
    dataset_keys = ("dataset",)

    dataset: Text
    """The labelled dataset that the threshold is chosen on. It is best kept out of the audit."""
    recall: float | None = Field(default=None, gt=0, le=1)
    """Take the highest threshold at which the positive class has at least this recall."""
    specificity: float | None = Field(default=None, gt=0, le=1)
    """In place of `recall`: take the lowest threshold that gives at least this specificity."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if bool(self.recall) == bool(self.specificity):
            raise ValueError("a chosen `threshold` needs exactly one of `recall` and `specificity`")
        return self


def _form(value: Any) -> str:
    return "[chosen]" if isinstance(value, dict | Threshold) else "[given]"


_Cut = Annotated[
    Annotated[float, Field(gt=0, lt=1), Tag("[given]")] | Annotated[Threshold, Tag("[chosen]")],
    Discriminator(_form),
]


class WiringKeys(Section):
    """The keys of a model that say how to feed its graph and read it."""

    preprocess: Preprocess = Preprocess()
    """How an image becomes the model's input."""
    audio: Audio | None = None
    """Makes it a model of sounds, and says how one becomes its input."""
    text: Tokens | None = None
    """Makes it a model of texts, and says how one becomes its input."""
    features: Distinct[Text] = []
    """Makes it a tabular model, which reads these columns. A graph that takes one matrix needs
    them here, in the order that it was fitted on. Inferred where it has an input for each column:
    the reference's `columns.features`."""
    category_codes: dict[Text, CategoryCodes] = {}
    """For each feature that the graph takes as a code from 0: its categories, in the order of
    their codes. `as_is` says that the table holds the very numbers that it was fitted on."""
    output: str | None = None
    """The output that holds the scores. Inferred where only one can."""
    scores: Scores | None = None
    """What that output holds. Inferred from the graph's last operators and a trial run."""
    embedding: str | None = None
    """The tensor to use as the embedding. Inferred: the input of the last linear layer, or the
    scores if there is none, and for a tabular model its features.
    Feature maps and token sequences are averaged."""
    batch: PositiveInt | None = None
    """Samples per model call. Inferred from the graph and the input's size."""
    provider: str = "CPUExecutionProvider"
    """The onnxruntime provider, such as `CUDAExecutionProvider`. A missing one stops the run."""
    device: int | None = Field(default=None, ge=0)
    """Which of that provider's devices to use, counted from 0. Inferred: the first."""

    @property
    def gpus(self) -> int:
        """How many a job that calls the model asks for."""
        return int(any(name in self.provider.lower() for name in _GPU_PROVIDERS))

    @property
    def kind(self) -> Kind:
        return (
            "audio" if self.audio else "text" if self.text else "row" if self.features else "image"
        )


class Wiring(WiringKeys):
    """All that embedding extraction depends on."""

    features_inferred: bool = False  # from a dataset, which says nothing of their order
    from_hub: bool = False  # so its graph was not at hand when the config was read


class Model(WiringKeys):
    path_keys = ("path", "pretrained")

    path: str | None = None
    """The ONNX file, or a Hugging Face or timm folder that holds it. Here, in `train.backbone`
    and in `text.tokenizer`, `hf://OWNER/MODEL[@REVISION]/FILE` names a file on Hugging Face."""
    pretrained: str | None = None
    """In place of `path`: `timm/resnet18.a1_in1k` from Hugging Face, or a folder with its
    `model.safetensors`."""
    train: Train | None = None
    """In place of `path`: a recipe that the workflow fits and exports."""
    predictions: Logged | None = None
    """In place of `path`: the columns of the datasets' tables that hold the model's predictions."""
    classes: Annotated[Distinct[Text], BeforeValidator(_unused_named)] | ClassFile = []
    """The classes in output order, or a file of them. With one output, the second is the
    positive class. A blank name marks an unused output. Without this key, the classes are read
    from what is shipped with `path`."""
    threshold: _Cut = 0.5
    """The probability above which a binary or multi-label model predicts the positive class: a
    number, or a rule for choosing it from data."""
    multi_label: bool | None = None
    """Whether each output is its own yes-or-no question. An audit covers them all, or its
    `target`."""
    _remarks: list[str] = PrivateAttr(default_factory=list)
    _features_inferred: bool = False

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if sum(map(bool, (self.path, self.pretrained, self.train, self.predictions))) != 1:
            raise ValueError(
                "a model needs exactly one of `path`, `pretrained`, `train` and `predictions`"
            )
        if self.predictions and self.predictions.label and self.threshold != 0.5:
            raise ValueError("a `threshold` needs scores. Remove it, or set `predictions.scores`")
        if (
            isinstance(self.classes, list)
            and len(self.classes) < 2
            and (self.classes or not self.path)
        ):
            raise ValueError("`classes` needs at least two names, or {file: ...}")
        if self.device is not None and not self.gpus:
            raise ValueError("`device` goes with a GPU's `provider`. Set that, or remove `device`")
        if self.train and self.multi_label:
            raise ValueError("`train` fits single-label models only. Remove `multi_label`")
        if (
            sum(map(bool, (self.preprocess != Preprocess(), self.audio, self.text, self.features)))
            > 1
        ):
            raise ValueError(
                "`preprocess` is for images. Keep one of it, `audio`, `text` and `features`"
            )
        if self.features and not self.path:
            raise ValueError("`features` goes with `path`. Remove it")
        if self.pretrained and self.kind != "image":
            raise ValueError("`pretrained` gives a model of images. Use `path` or `train`")
        if self.train and not self.train.backbone:
            if self.text:
                raise ValueError("fitting on text needs `train.backbone`")
            if self.audio and not self.audio.seconds:
                raise ValueError("fitting a network on sounds needs `audio.seconds`")
        return self

    @property
    def choice(self) -> Threshold | None:
        """The rule for its threshold, if that is chosen from data."""
        return self.threshold if isinstance(self.threshold, Threshold) else None

    @property
    def remarks(self) -> list[str]:
        """What was read from the files beside it."""
        return self._remarks

    def infer_features(self, features: list[str]) -> None:
        self.features = features
        self._features_inferred = True

    def wiring(self) -> Wiring:
        return Wiring(
            **{key: getattr(self, key) for key in WiringKeys.model_fields},
            features_inferred=self._features_inferred,
            from_hub=str(self.path).startswith(HUB_PREFIX),
        )
