"""What every section of the config shares."""

import re
from collections.abc import Iterator
from typing import Annotated, Any, ClassVar, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict

Item = TypeVar("Item")


class Section(BaseModel):
    # Keys' docstrings are for config/README.md alone. Reading them here would slow every start.
    model_config = ConfigDict(
        extra="forbid",
        str_strip_whitespace=True,
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
    )
    path_keys: ClassVar[tuple[str, ...]] = ()  # in which {data} and {results} are filled in
    dataset_keys: ClassVar[tuple[str, ...]] = ()  # which name a dataset

    def sections(self, place: str = "") -> Iterator[tuple[str, "Section"]]:
        """This one and all within it, each after the start of its keys' dotted names."""
        yield place, self
        for key, value in self:
            for name, inner in value.items() if isinstance(value, dict) else [(None, value)]:
                if isinstance(inner, Section):
                    yield from inner.sections(f"{place}{key}." + f"{name}." * bool(name))

    def named_datasets(self) -> dict[str, str]:
        """By the dotted name of the key that names each."""
        keys = ((place, one, key) for place, one in self.sections() for key in one.dataset_keys)
        return {place + key: name for place, one, key in keys if (name := getattr(one, key))}


def _spell(value: Any) -> Any:
    # Only a config that another workflow parsed gets here with Yes and No turned into booleans.
    return ("Yes" if value else "No") if isinstance(value, bool) else value


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str | int | float) else value


def _distinct(values: list[Item]) -> list[Item]:
    seen = set()
    for value in values:
        if value in seen:
            raise ValueError(f"{value!r} is listed twice. List it once")
        seen.add(value)
    return values


def _file_name(name: str) -> str:
    if not re.fullmatch(r"[^\W_][\w.-]{0,79}", name):
        raise ValueError(
            "names become file names: use up to 80 letters, digits, '_', '-' or '.', "
            "and start with a letter or digit"
        )
    return name


# A section is on if its key is there, even with nothing after the colon.
DefaultsIfBare = BeforeValidator(lambda value: {} if value is None else value)
Name = Annotated[str, BeforeValidator(_spell), AfterValidator(_file_name)]
Text = Annotated[str, BeforeValidator(_spell)]
Several = Annotated[list[Item], BeforeValidator(_listed)]
Distinct = Annotated[list[Item], BeforeValidator(_listed), AfterValidator(_distinct)]
