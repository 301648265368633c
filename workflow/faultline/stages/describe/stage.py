"""The settings and outputs of the descriptions that a vision-language model gives."""

from collections.abc import Iterator

from pydantic import Field

from faultline.auditing.stage import CacheFile, Stage, Table, with_interval
from faultline.config.models import HUB_PREFIX
from faultline.config.scope import Scope
from faultline.config.section import Distinct, Section, Text
from faultline.deferred import deferred_imports
from faultline.models.hub import SIGLIP_REPOSITORY, WEIGHTS_FILE, source_problem
from faultline.stages.describe.vocabulary import MEDICAL_IMAGES, all_terms

with deferred_imports():
    from faultline.stages.describe.findings import findings
    from faultline.stages.describe.plan import preview
    from faultline.stages.describe.report import section, select, view

TOKENIZER_FILE = "tokenizer.json"
MAX_CLASSES = 10
_MIN_IMAGES = 100


class Describe(Section):
    """A vision-language model names what is in each class's images and in weak slices, and answers
    the tasks of `mechanisms`. It knows everyday photos, and leaves medical images alone. Needs the
    extra `text`."""

    path_keys = ("model",)

    model: str = Field(default=HUB_PREFIX + SIGLIP_REPOSITORY, min_length=1)
    """It is downloaded on first use, which is 813 MB. Or give a folder with its files."""
    terms: Distinct[Text] = []
    """Your own things to look for, beside about 150 everyday ones."""
    calls: int = Field(default=1000, ge=300, le=100_000)
    """The most calls of that model: one for each term, and one for each image."""

    @property
    def n_images(self) -> int:
        """Half of them are for the classes, and half for the slices."""
        return self.calls - len(all_terms(self.terms)) - len(MEDICAL_IMAGES) - MAX_CLASSES


def _problems(scope: Scope) -> Iterator[str]:
    settings = scope.settings(Describe)
    if problem := source_problem(settings.model, SIGLIP_REPOSITORY, [WEIGHTS_FILE, TOKENIZER_FILE]):
        yield f"describe.model: {problem}"
    if settings.n_images < _MIN_IMAGES:
        needed = settings.calls - settings.n_images + _MIN_IMAGES
        yield f"describe.calls: the terms leave too few for images. Set at least {needed}."


def _has_slices(scope: Scope) -> bool:
    return bool(getattr(scope.audit, "slices", None))


STAGE = Stage(
    name="describe",
    topic="What the images show, in words",
    question="why",
    settings=Describe,
    needs=lambda scope: scope.lacks_to_call(images_only=True),
    problems=_problems,
    outputs=[
        Table("describe/status", "images declined", shareable=True),
        Table("describe/regions", "row left top size concept:text confidence on_object class:text"),
        Table(
            "describe/concepts",
            f"class:text concept:text on_object images both coverage {with_interval('typicality')} "
            "q_value",
            shareable=True,
        ),
        Table("describe/erased", f"class:text n area {with_interval('flips')}", shareable=True),
        Table(
            "describe/slices",
            "slice concept:text held_out in_slice elsewhere p_value",
            when=_has_slices,
            shareable=True,
        ),
        CacheFile("describe/phrases.npz"),
    ],
    preview=preview,
    findings=findings,
    section=section,
    view=view,
    select=select,
    scripts=["view.js"],
)
