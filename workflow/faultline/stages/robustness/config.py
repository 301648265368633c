"""An audit's `robustness` section."""

from collections.abc import Iterator
from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from faultline.config.inputs import Kind
from faultline.config.section import Distinct, Name, OneOrMore, Section, Text
from faultline.errors import suggestion
from faultline.stages.robustness.perturbators import NOT_BY_DEFAULT, PERTURBATORS
from faultline.user_code import FUNCTION_PATTERN, check_names

Severity = Annotated[int, Field(ge=1, le=5)]


class Custom(Section):
    path_keys = ("function",)

    function: str | None = Field(default=None, pattern=FUNCTION_PATTERN)
    """Your own perturbator, as `FILE.py:NAME` or `MODULE:NAME`. The workflow runs this code."""
    chain: OneOrMore[Text] = []
    """In place of `function`: built-in perturbators or your functions, applied in this order."""
    probability: float = Field(default=1.0, gt=0, le=1)
    """The chance that each step is applied to a sample."""

    @model_validator(mode="after")
    def _check_one_definition(self) -> Self:
        if bool(self.function) == bool(self.chain):
            raise ValueError("give exactly one of `function` and `chain`")
        return self


class Recordings(Section):
    path_keys = ("short_noises", "background_noise", "impulse_response")

    short_noises: str | None = None
    """A folder of short noises, in place of synthetic knocks."""
    background_noise: str | None = None
    """A folder of backgrounds, in place of pink noise."""
    impulse_response: str | None = None
    """A folder of rooms' impulse responses, in place of a synthetic one."""


class Layers(Section):
    unit: Literal["channel", "element"] = "channel"
    """What a neuron is: a channel's mean, or each value of a tensor, as in InSynth."""
    layers: Distinct[str] = []
    """Operators, such as `Conv`, or tensors' names. Inferred: the hidden activation functions."""


class Criteria(Section):
    nc: float = 0.0
    """The threshold of neuron coverage."""
    kmnc: int = Field(default=3, ge=1, le=10_000)
    """Sections of a neuron's range."""
    tknc: int = Field(default=3, ge=1, le=100)
    """The k of top-k coverage."""
    tknp: int = Field(default=3, ge=1, le=100)
    """The k of top-k patterns."""
    margin: float = Field(default=1e-4, ge=0, le=1)
    """How far outside its bounds a value must lie, as a share of its layer's largest."""
    custom: Distinct[str] = []
    """Your own measures, each as `FILE.py:NAME` or `MODULE:NAME`. The workflow runs this code."""

    @field_validator("custom")
    @classmethod
    def _check_functions(cls, functions: list[str]) -> list[str]:
        check_names(functions, built_in=[], noun="measure")
        return functions


class Coverage(Criteria, Layers):
    pass


class Search(Section):
    samples: int = Field(default=30, ge=0, le=100_000)
    """Rightly classified samples to search from. 0 turns the search off. With adaptive sampling
    the default is 8."""
    budget: int = Field(default=100, ge=2, le=100_000)
    """Model calls for each sample and guide. With adaptive sampling the default is 40."""
    length: int = Field(default=3, ge=1, le=10)
    """The most perturbations in a chain."""
    guides: Distinct[Literal["margin", "coverage"]] = Field(default=["margin"], min_length=1)
    """What steers the search. Random search always runs beside them."""


class Robustness(Section):
    """Runs the robustness tests on the reference; `{}` takes the defaults."""

    dataset_keys = ("bounds",)

    perturbations: Distinct[Text] | None = Field(default=None, min_length=1)
    """Names from docs/reference/edits.md or `custom`. Inferred: the usual ones that suit."""
    severities: Distinct[Severity] = Field(default=[1, 2, 3, 4, 5], min_length=1)
    """The severities to run."""
    samples: int = Field(default=500, ge=1)
    """The most labelled samples of the reference to perturb, drawn at random."""
    sampling: Literal["full", "adaptive"] = "adaptive"
    """`adaptive` searches the severities, and stops a set once its verdict is clear. `full` gives
    whole curves, for about five times the model calls."""
    max_drop: float = Field(default=0.05, ge=0, lt=1)
    """A larger fall in accuracy is harm. The first severity with one is the breaking point."""
    saved_failures: int = Field(default=10, ge=0)
    """Failures of each set to save as files. All are listed, with their seeds."""
    custom: dict[Name, Custom] = {}
    """Your own perturbations, by name."""
    recordings: Recordings = Recordings()
    """Recordings for the audio perturbators of these names."""
    bounds: Text | None = None
    """The dataset that sets each neuron's bounds, such as the training data. Inferred: the
    reference."""
    coverage: Coverage = Coverage()
    """How neuron coverage is counted."""
    search: Search = Search()
    """The search for the mildest chain that flips a sample."""

    @model_validator(mode="after")
    def _shorten_adaptive_search(self) -> Self:
        """No finding rests on the search, and in full it costs as much as all adaptive sets."""
        if self.sampling == "adaptive":
            overrides = self.search.model_dump(exclude_unset=True)
            self.search = Search.model_validate({"samples": 8, "budget": 40} | overrides)
        return self

    def perturbation_names(self, kind: Kind) -> list[str]:
        """Those that are listed, or else the usual ones for this kind of input and the user's."""
        defaults = [name for name in PERTURBATORS[kind] if name not in NOT_BY_DEFAULT]
        return self.perturbations or [*defaults, *self.custom]

    def problems(self, kind: Kind) -> Iterator[str]:
        built_in = PERTURBATORS[kind]

        def unknown_names(key: str, names: list[str], valid_names: list[str]) -> Iterator[str]:
            for name in names:
                if name not in valid_names:
                    remedy = suggestion(name, valid_names, 30)
                    yield f"{key}: there is no {kind} perturbator {name!r}. {remedy}"

        for name in self.custom.keys() & {*built_in, "clean", "all"}:
            yield f"custom.{name}: this name is taken. Choose another."
        listed = self.perturbations or []
        yield from unknown_names("perturbations", listed, [*built_in, *self.custom])
        functions = [name for name, custom in self.custom.items() if custom.function]
        for name, custom in self.custom.items():
            yield from unknown_names(f"custom.{name}.chain", custom.chain, [*built_in, *functions])
        if kind != "audio" and self.recordings != Recordings():
            yield "recordings: only for a model of sounds. Remove it."
        if kind == "text" and self.coverage.unit == "element":
            yield "coverage.unit: texts differ in length, so their elements do too. Use `channel`."
