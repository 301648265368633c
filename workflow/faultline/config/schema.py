"""The whole config: every key's type, default and meaning. Unknown keys are refused."""

import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from faultline.config.datasets import Dataset
from faultline.config.experiments import Experiments
from faultline.config.mechanisms import Mechanisms
from faultline.config.models import ClassFile, Model
from faultline.config.regions import Regions
from faultline.config.report import Report
from faultline.config.robustness import Robustness
from faultline.config.section import DefaultsIfBare, Distinct, Name, Section, Text
from faultline.config.shift import Shift
from faultline.limits import SHARD_BLOCK
from faultline.public.catalogue import MAIN_FILES

_YES = ("1", "on", "t", "true", "y", "yes")  # as pydantic reads a boolean


def _overlaid(base: Any, over: Any) -> Any:
    if not isinstance(over, dict):
        return over
    base = base if isinstance(base, dict) else {}
    merged = base | {key: _overlaid(base.get(key), value) for key, value in over.items()}
    return {key: value for key, value in merged.items() if over.get(key, key) is not None}


class Audit(Section):
    model: Text | None = None
    """The model under audit. Shift tests on stored embeddings need none."""
    target: Text | None = None
    """The one class of a multi-label model that this audit is about."""
    reference: Text = ""
    """The dataset that stands for the development data. Only `mechanisms` on imported annotations
    needs none."""
    candidates: Distinct[Text] = []
    """The datasets to compare with it. They need no labels."""
    regions: Annotated[Regions | None, DefaultsIfBare] = None
    """Runs the decision-region stage; `{}` takes the defaults."""
    shift: Annotated[Shift | None, DefaultsIfBare] = None
    """Runs the shift tests; `{}` takes the defaults."""
    robustness: Annotated[Robustness | None, DefaultsIfBare] = None
    """Runs the robustness tests on the reference; `{}` takes the defaults."""
    mechanisms: Annotated[Mechanisms | None, DefaultsIfBare] = None
    """Runs the mechanisms stage on the reference; `{}` takes the defaults, which ask nobody."""
    report: Report = Report()
    """What report.html holds."""

    @property
    def datasets(self) -> list[str]:
        return list(dict.fromkeys(filter(None, [self.reference, *self.candidates])))


class Config(Section):
    version: Annotated[Literal["1"], BeforeValidator(str)] = "1"
    """The version of the config's format."""
    results: str = Field(default="results", min_length=1)
    """The folder to write to. `{results}` in a path stands for it."""
    data: str = "data"
    """A folder that `{data}` stands for in paths."""
    download: str | None = Field(default=None, min_length=1)
    """A public set that `data` lacks is downloaded into `_public/` in this folder."""
    mirror: str | None = Field(default=None, pattern="^https?://")
    """Downloads come from `<mirror>/<host>/<path>` in place of `https://<host>/<path>`."""
    seed: int = Field(default=0, ge=0)
    """The seed of every random draw."""
    shard_size: int = Field(default=16384, ge=SHARD_BLOCK, multiple_of=SHARD_BLOCK)
    """Rows that one job embeds: a multiple of 1024. A job perturbs a quarter as many, and takes
    1/64 as many triplets or saliency maps. It changes no result."""
    models: dict[Name, Model] = {}
    """The models, by name."""
    datasets: dict[Name, Dataset] = {}
    """The datasets, by name."""
    audits: dict[Name, Audit] = {}
    """The audits, by name. Each writes to `<results>/<name>/`."""
    experiments: Experiments = Experiments()
    """Studies of Faultline's own methods. Each writes to `<results>/<name>/`."""
    quick: bool = False
    """Whether `if_quick` applies."""
    if_quick: dict[str, Any] = {}
    """Keys laid over this config's for a quick trial. One with no value is removed."""

    @model_validator(mode="before")
    @classmethod
    def _quickened(cls, raw: Any) -> Any:
        if isinstance(raw, dict) and str(raw.get("quick")).lower() in _YES:
            if not raw.get("if_quick"):
                raise ValueError("`quick` is set, but this config has no `if_quick`. Remove it")
            return _overlaid(raw, raw["if_quick"]) if isinstance(raw["if_quick"], dict) else raw
        return raw

    def public(self, name: str) -> str:
        """The folder of a public set: the user's own copy, or else where it is downloaded to."""
        own = f"{self.data}/{name}"
        return (
            f"{self.download}/_public/{name}" if self.download and not Path(own).is_dir() else own
        )

    @model_validator(mode="after")
    def _fill_paths(self) -> Self:
        for key in ("results", "download"):
            if re.search("[{}]", getattr(self, key) or ""):
                raise ValueError(f"`{key}` cannot hold braces, which Snakemake reads as wildcards")
        self.download = self.download and (self.download.rstrip("/") or "/")
        self._fill(self.experiments.shift, "folder")
        self.results = self.results.rstrip("/") or "/"
        for dataset in self.datasets.values():
            self._fill(dataset, "table", "embeddings")
        for model in self.models.values():
            self._fill(model, "path", "pretrained")
            self._fill(model.train, "backbone")
            self._fill(model.text, "tokenizer")
            self._fill(model.classes if isinstance(model.classes, ClassFile) else None, "file")
        for stage in filter(None, (audit.robustness for audit in self.audits.values())):
            self._fill(stage.recordings, *type(stage.recordings).model_fields)
            for custom in stage.custom.values():
                self._fill(custom, "function")
        for name, audit in self.audits.items():
            if audit.mechanisms:
                self._fill(audit.mechanisms, "answers", "knowledge")
                self._fill(audit.mechanisms.simulated, "truth")
                if (
                    Path(audit.mechanisms.answers)
                    .resolve()
                    .is_relative_to(Path(self.results).resolve())
                ):
                    raise ValueError(
                        f"`audits.{name}.mechanisms.answers` lies inside `results`, where a "
                        "clean-up would delete people's work. Move one of them"
                    )
        return self

    def _fill(self, section: Any, *keys: str) -> None:
        for key in keys:
            if path := getattr(section, key, None):
                for name in MAIN_FILES:
                    path = path.replace(f"{{data}}/{name}/", f"{self.public(name)}/")
                filled = path.replace("{data}", self.data).replace("{results}", self.results)
                setattr(section, key, filled.replace("\\", "/"))
