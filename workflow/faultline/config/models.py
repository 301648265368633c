"""The `models` section."""

from typing import Annotated, Literal, Self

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

from faultline.config.inputs import Audio, CategoryCodes, Kind, Preprocessing, Tokens
from faultline.config.section import Distinct, OneOrMore, Section, Text

Scores = Literal["logits", "probabilities"]
HUB_PREFIX = "hf://"
_GPU_PROVIDERS = ("cuda", "tensorrt", "rocm", "migraphx")


class Train(Section):
    """A recipe for a model that the workflow fits itself."""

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
    hidden: OneOrMore[PositiveInt] = Field(default=[128], min_length=1)
    """The widths of the network's hidden layers."""
    epochs: PositiveInt = 50
    """The most passes of the network over the data."""
    l2: PositiveFloat = 1.0
    """The weight penalty: 1 / C for a head, and 1000 times scikit-learn's alpha for a network."""


class ClassFile(Section):
    """A file of class names."""

    path_keys = ("file",)

    file: str
    """A text file with one class a line, a JSON file, or a table.
    Names that repeat get their position added."""
    column: Text | None = None
    """The table's column of names."""


class LoggedPredictions(Section):
    """The columns that hold the predictions of a model that Faultline does not call."""

    path_keys = ("folder",)

    scores: Distinct[Text] = []
    """The columns of probabilities, in the order of `classes`, or one column whose cells list them
    all. With two classes, one number is the second's. They may be logits, if the model has
    `scores: logits`."""
    label: Text | None = None
    """The column of predicted classes. Beside `scores`, it is the decision that is judged."""
    confidence: Text | None = None
    """In place of `scores`: the column with the probability of the class in `label`."""
    percent: bool = False
    """Says that the probabilities run from 0 to 100."""
    positive_from: float | None = None
    """For one score that is no probability, such as a grade from 1 to 10: the lowest that means
    the second class. Its calibration is not judged."""
    folder: str | None = None
    """Where `faultline.audit` has saved a live model's predictions, as `DATASET.csv`."""

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        if not (self.scores or self.label):
            raise ValueError("`predictions` needs `scores`, `label` or both")
        if self.confidence and self.scores:
            raise ValueError("`confidence` stands in place of `scores`. Remove one")
        if self.positive_from is not None and (len(self.scores) != 1 or self.percent):
            raise ValueError("`positive_from` goes with one column of `scores`, and no `percent`")
        return self

    @property
    def columns(self) -> list[str]:
        names = [*self.scores, self.label, self.confidence]
        return list(dict.fromkeys(filter(None, names)))

    @property
    def has_scores(self) -> bool:
        return bool(self.scores or self.confidence)


class ThresholdRule(Section):
    """How to choose a threshold from labelled data."""

    dataset_keys = ("dataset",)

    dataset: Text
    """The labelled dataset that the threshold is chosen on. It is best kept out of the audit."""
    recall: float | None = Field(default=None, gt=0, le=1)
    """Take the highest threshold at which the positive class has at least this recall."""
    specificity: float | None = Field(default=None, gt=0, le=1)
    """In place of `recall`: take the lowest threshold that gives at least this specificity."""

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        if bool(self.recall) == bool(self.specificity):
            raise ValueError("a chosen `threshold` needs exactly one of `recall` and `specificity`")
        return self


def _threshold_tag(value: object) -> str:
    return "[chosen]" if isinstance(value, dict | ThresholdRule) else "[given]"


_Threshold = Annotated[
    Annotated[float, Field(gt=0, lt=1), Tag("[given]")] | Annotated[ThresholdRule, Tag("[chosen]")],
    Discriminator(_threshold_tag),
]


def _name_unused_outputs(classes: object) -> object:
    if not isinstance(classes, list):
        return classes
    return [f"({index})" if name == "" else name for index, name in enumerate(classes)]


class WiringKeys(Section):
    """The keys of a model that say how to feed its graph and read it."""

    preprocess: Preprocessing = Preprocessing()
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
        """How many GPUs a job that calls the model asks for."""
        return int(any(name in self.provider.lower() for name in _GPU_PROVIDERS))

    @property
    def kind(self) -> Kind:
        if self.audio:
            return "audio"
        if self.text:
            return "text"
        return "row" if self.features else "image"


class Wiring(WiringKeys):
    """All that embedding extraction depends on."""

    features_inferred: bool = False  # from a dataset, which says nothing of their order
    categories: list[str] = []  # the features whose numbers are codes, as its reference says
    from_hub: bool = False  # so its graph was not at hand when the config was read


class Model(WiringKeys):
    """A classifier: where it comes from, its classes, and how it decides."""

    path_keys = ("path", "pretrained")

    path: str | None = None
    """The ONNX file, or a Hugging Face or timm folder that holds it. Here, in `train.backbone`
    and in `text.tokenizer`, `hf://OWNER/MODEL[@REVISION]/FILE` names a file on Hugging Face."""
    pretrained: str | None = None
    """In place of `path`: `timm/resnet18.a1_in1k` from Hugging Face, or a folder with its
    `model.safetensors`."""
    train: Train | None = None
    """In place of `path`: a recipe that the workflow fits and exports."""
    predictions: LoggedPredictions | None = None
    """In place of `path`: the columns of the datasets' tables that hold the model's predictions."""
    classes: Annotated[Distinct[Text], BeforeValidator(_name_unused_outputs)] | ClassFile = []
    """The classes in output order, or a file of them. With one output, the second is the
    positive class. A blank name marks an unused output. Without this key, the classes are read
    from what is shipped with `path`."""
    threshold: _Threshold = 0.5
    """The probability above which a binary or multi-label model predicts the positive class: a
    number, or a rule for choosing it from data."""
    multi_label: bool | None = None
    """Whether each output is its own yes-or-no question. An audit covers them all, or its
    `target`."""
    _remarks: list[str] = PrivateAttr(default_factory=list)
    _features_inferred: bool = False

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        self._check_source_and_classes()
        self._check_input_keys()
        return self

    def _check_source_and_classes(self) -> None:
        sources = (self.path, self.pretrained, self.train, self.predictions)
        if sum(map(bool, sources)) != 1:
            raise ValueError(
                "a model needs exactly one of `path`, `pretrained`, `train` and `predictions`"
            )
        if self.predictions and self.predictions.label and self.threshold != 0.5:
            raise ValueError(
                "a `threshold` needs scores, and the decisions in `predictions.label` count in its "
                "place. Remove one of the two"
            )
        if self.predictions:
            self._check_logged_scale(self.predictions)
        classes_come_with_file = self.path and not self.classes
        if isinstance(self.classes, list) and len(self.classes) < 2 and not classes_come_with_file:
            raise ValueError("`classes` needs at least two names, or {file: ...}")
        if self.device is not None and not self.gpus:
            raise ValueError("`device` goes with a GPU's `provider`. Set that, or remove `device`")
        if self.train and self.multi_label:
            raise ValueError("`train` fits single-label models only. Remove `multi_label`")

    def _check_logged_scale(self, logged: LoggedPredictions) -> None:
        is_ranking = logged.positive_from is not None
        if self.scores == "logits" and (logged.percent or logged.confidence or is_ranking):
            raise ValueError(
                "`scores: logits` does not go with `percent`, `confidence` or `positive_from`"
            )
        if is_ranking and not self.choice and self.threshold != 0.5:
            raise ValueError("`predictions.positive_from` is the threshold. Remove `threshold`")
        if self.multi_label and (logged.confidence or is_ranking):
            raise ValueError("a multi-label model needs a probability or logit for each class")

    def _check_input_keys(self) -> None:
        input_keys = (self.preprocess != Preprocessing(), self.audio, self.text, self.features)
        if sum(map(bool, input_keys)) > 1:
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

    @property
    def choice(self) -> ThresholdRule | None:
        """The rule for its threshold, if that is chosen from data."""
        return self.threshold if isinstance(self.threshold, ThresholdRule) else None

    @property
    def remarks(self) -> list[str]:
        """Notes on the settings that were read from the files beside the model."""
        return self._remarks

    def infer_features(self, features: list[str]) -> None:
        self.features = features
        self._features_inferred = True

    def wiring(self) -> Wiring:
        """Only the keys that model calls depend on, so that other changes cost none."""
        return Wiring(
            **{key: getattr(self, key) for key in WiringKeys.model_fields},
            features_inferred=self._features_inferred,
            from_hub=str(self.path).startswith(HUB_PREFIX),
        )
