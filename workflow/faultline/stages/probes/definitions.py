"""The format of a file of probes. The built-in ones are written in it too."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from faultline.auditing.cases import Expect
from faultline.config.explaining import explain_errors
from faultline.config.reading import read_yaml
from faultline.config.section import Distinct, Name, OneOrMore, Section, Text
from faultline.data.kinds import IMAGES, ROWS, TEXTS, AnyKind
from faultline.errors import FaultlineError, listing

SLOT = re.compile(r"\{(\w+)\}")
_Words = Annotated[Text, Field(min_length=1)]
_KIND_OF_EDIT: dict[str, AnyKind] = {
    "swap": TEXTS,
    "replace": TEXTS,
    "append": TEXTS,
    "overlay": IMAGES,
    "script": IMAGES,
    "set": ROWS,
    "add": ROWS,
}


class Edit(Section):
    """docs/reference/edits.md explains the keys, of which an edit has one."""

    swap: Text | None = None
    replace: dict[_Words, Text] = {}
    append: Text | None = None
    overlay: Text | None = None
    script: Literal["chinese", "latin", "arabic"] | None = None
    set: dict[Text, OneOrMore[Text]] = {}
    add: dict[Text, float] = {}

    @model_validator(mode="after")
    def _check_one_key(self) -> Self:
        if sum(bool(value) for _, value in self) != 1:
            raise ValueError(f"give one of {listing(_KIND_OF_EDIT)}")
        return self

    @property
    def kind(self) -> AnyKind:
        return next(_KIND_OF_EDIT[key] for key, value in self if value)


class Probe(Section):
    """docs/reference/edits.md explains the keys."""

    model_config = ConfigDict(populate_by_name=True)  # as a job's arguments spell `class`

    expect: Annotated[Expect, BeforeValidator(lambda value: str(value).lower())] = "same"
    class_: Text | None = Field(default=None, alias="class")
    templates: OneOrMore[_Words] = []
    edit: Edit | None = None
    sham: Edit | None = None
    only_if: Edit | None = None
    change: Text = ""
    family: Text = ""

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        if (self.expect in ("rises", "falls", "class")) != bool(self.class_):
            raise ValueError("`class` goes with the expectations `rises`, `falls` and `class`")
        if not self.edit and not (self.expect == "class" and self.templates):
            raise ValueError("it needs an `edit`, or else `templates` and `expect: class`")
        kinds = {edit.kind for edit in self.edits} | ({TEXTS} if self.templates else set())
        if len(kinds) > 1:
            raise ValueError("its edits and templates are for different kinds of input")
        return self

    @property
    def edits(self) -> list[Edit]:
        return [edit for edit in (self.edit, self.sham, self.only_if) if edit]

    @property
    def kind(self) -> AnyKind:
        return self.edit.kind if self.edit else TEXTS

    @property
    def lists(self) -> list[str]:
        """The names of the lists of words that it draws on."""
        slots = [slot for template in self.templates for slot in SLOT.findall(template)]
        return slots + [edit.swap for edit in self.edits if edit.swap]


class ProbeFile(Section):
    version: Annotated[Literal["1"], BeforeValidator(str)] = "1"
    words: dict[Text, Annotated[Distinct[_Words], Field(min_length=1)]] = {}
    probes: dict[Name, Probe] = Field(min_length=1)


class NamedProbe(Section):
    """A probe with all that it needs, as the job gets it."""

    name: str
    probe: Probe
    words: dict[str, list[str]] = {}
    is_builtin: bool = False


def read_probe_file(path: Path) -> ProbeFile:
    if not path.is_file():
        raise FaultlineError(f"{path} does not exist. Correct `probes.files`.")
    try:
        return ProbeFile.model_validate(read_yaml(path))
    except ValidationError as error:
        problems = dict.fromkeys(explain_errors(error, ProbeFile, page="docs/reference/edits.md"))
        raise FaultlineError("\n".join(f"{path}: {problem}" for problem in problems)) from error
