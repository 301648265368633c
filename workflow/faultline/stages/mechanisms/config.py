"""An audit's `mechanisms` section."""

from decimal import Decimal
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from faultline.config.section import Distinct, OneOrMore, Section, Text

Operation = Literal["expect", "annotate", "verify", "relate", "judge"]
Price = Annotated[Decimal, Field(gt=0, le=10**6, decimal_places=6)]
MAX_CLASSES = 10  # that are studied, unless the config names more
# The operations that are votes, with their possible answers.
CHOICES = {
    "verify": ("yes", "no"),
    "relate": ("same", "kind_of", "has_kind", "part_of", "has_part", "unrelated"),
    "judge": ("yes", "no"),
}


class Terms(Section):
    synonyms: dict[Text, Text] = {}
    """Spellings to merge, as in `{tshirt: shirt}`."""
    kind_of: dict[Text, OneOrMore[Text]] = {}
    """As in `{tench: fish}`."""
    part_of: dict[Text, OneOrMore[Text]] = {}
    """As in `{claw: lobster}`."""


class Prices(Section):
    expect: Price = Decimal("0.1")
    """Of one answer, in the budget's currency."""
    annotate: Price = Decimal("0.1")
    """Of one image."""
    verify: Price = Decimal("0.02")
    """Of one box."""
    relate: Price = Decimal("0.02")
    """Of one pair of terms."""
    judge: Price = Decimal("0.05")
    """Of one mechanism."""

    def of(self, operation: Operation) -> Decimal:
        price: Decimal = getattr(self, operation)
        return price


class Gold(Section):
    operation: Literal["relate", "judge"]
    """The kind of question."""
    about: tuple[Text, Text]
    """Two terms to relate, or a class and a mechanism to judge."""
    answer: Text
    """For `judge`, `yes` or `no`. For `relate`, what the first term is of the second: `same`,
    `kind_of`, `has_kind`, `part_of`, `has_part` or `unrelated`."""

    @model_validator(mode="after")
    def _check_answer(self) -> Self:
        self.answer = self.answer.lower()
        if self.answer not in CHOICES[self.operation]:
            raise ValueError(f"`answer` must be one of {', '.join(CHOICES[self.operation])}")
        return self


class Workers(Section):
    start: int = Field(default=1, ge=1, le=25)
    """Answers that each item gets at first."""
    most: int = Field(default=5, ge=1, le=25)
    """Answers that an undecided item gets at most, each from another person. Set 1 if you work
    alone."""
    certainty: float = Field(default=0.95, gt=0.5, lt=1)
    """How likely a vote must be right, by the workers' record on gold questions, to stop."""
    gold: int = Field(default=2, ge=0, le=100)
    """Gold questions that each worker gets before their first vote."""
    minutes: float = Field(default=15, gt=0)
    """After this long, a task left open goes back to the pool."""

    @model_validator(mode="after")
    def _check_range(self) -> Self:
        if self.start > self.most:
            raise ValueError("`start` is above `most`. Raise `most`")
        return self


class ErrorRates(Section):
    workers: int = Field(default=7, ge=1, le=1000)
    """How many simulated workers there are."""
    error: float = Field(default=0.1, ge=0, le=1)
    """The share of their answers and boxes that are wrong."""
    vague: float = Field(default=0.1, ge=0, le=0.5)
    """The share of their terms that are too general."""
    precise: float = Field(default=0.1, ge=0, le=0.5)
    """The share that name only a part."""


class Simulated(ErrorRates):
    path_keys = ("truth",)

    truth: str
    """The file of known masks that they read. See docs/reference/annotation.md."""


class SaliencySettings(Section):
    images: int = Field(default=200, ge=1, le=5000)
    """The most reference images to get a saliency map, one per id."""
    saliency: Literal["auto", "cam", "occlusion", "rise"] = "auto"
    """`auto` takes `cam` where the graph ends in global pooling, and `occlusion` otherwise."""
    goal: Literal["shortcuts", "missing", "errors", "confusion", "subgroups"] = "shortcuts"
    """What to find out. It chooses the images, and what is worth more answers."""
    classes: Distinct[Text] = []
    """The classes to study; for `confusion`, the two. Inferred: all, or of more than ten, those in
    `expected`, or else the ten predicted most often."""
    attribute: Text | None = None
    """For `subgroups`: the attribute to compare by."""

    @model_validator(mode="after")
    def _check_goal(self) -> Self:
        if self.goal == "confusion" and len(self.classes) != 2:
            raise ValueError("the goal `confusion` needs exactly two `classes`")
        if (self.goal == "subgroups") != bool(self.attribute):
            raise ValueError("the goal `subgroups` and the key `attribute` go together")
        return self


class StudySettings(SaliencySettings):
    """The settings that the analysis may read. What a simulation knows is not among them."""

    expected: dict[Text, OneOrMore[Text]] = {}
    """Per class, the mechanisms that should decide it, as in `[claw, "fin (grey) & tail"]`.
    Workers are asked about the other classes."""
    terms: Terms = Terms()
    """What is known of how terms relate."""
    level: float = Field(default=0.05, ge=0.001, le=0.5)
    """The accepted rate of false discoveries, and of any false `unexpected`."""
    min_count: int = Field(default=5, ge=2)
    """Images that a concept needs before it is tested."""
    min_typicality: float = Field(default=0.2, gt=0, le=0.9)
    """The typicality that a learned mechanism needs."""
    budget: Decimal = Field(default=Decimal(0), ge=0, le=10**9, decimal_places=6)
    """All that may ever be spent on this audit's answers. With 0, nobody is asked."""
    prices: Prices = Prices()
    """What each operation costs."""
    order: Distinct[Operation] = ["expect", "relate", "verify", "judge", "annotate"]
    """Which operation goes first where several are wanted. One left out is never bought."""
    workers: Workers = Workers()
    """How many answers to buy."""
    gold: list[Gold] = []
    """Questions with known answers, in place of the built-in ones on everyday terms."""

    @property
    def paid_operations(self) -> list[Operation]:
        """Those that workers can be asked to do, the most urgent first."""
        return self.order if self.budget else []


class Mechanisms(StudySettings):
    """Runs the mechanisms stage on the reference; `{}` takes the defaults, which ask nobody."""

    path_keys = ("answers", "knowledge")

    proposals: int = Field(default=8, ge=0, le=30)
    """Concepts to propose from the feature maps."""
    answers: str = Field(default="annotations", min_length=1)
    """The folder that keeps people's answers, as `<audit>.sqlite`. Never inside `results`."""
    set_aside: int = Field(default=0, ge=0)
    """How many annotated images have left the reference for good. The run stops if more have."""
    knowledge: str | None = None
    """Notes exported from the report. Their expected concepts are added to `expected`."""
    simulated: Simulated | None = None
    """Spend the budget on simulated workers, in place of people."""

    def study_settings(self) -> StudySettings:
        return StudySettings(**{key: getattr(self, key) for key in StudySettings.model_fields})
