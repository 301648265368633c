"""What every section of the config shares."""

import re
from collections.abc import Iterator
from typing import Annotated, ClassVar, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict

Item = TypeVar("Item")


class Section(BaseModel):
    """A mapping in the config, which refuses keys that it does not know."""

    # Keys' docstrings are for config/README.md alone. Reading them here would slow every start.
    model_config = ConfigDict(
        extra="forbid",
        str_strip_whitespace=True,
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
    )
    path_keys: ClassVar[
        tuple[str, ...]
    ] = ()  # the keys in which {data} and {results} are filled in
    dataset_keys: ClassVar[tuple[str, ...]] = ()  # the keys that name a dataset

    def sections(self, prefix: str = "") -> Iterator[tuple[str, "Section"]]:
        """This section and all within it, each with the prefix of its keys' dotted names."""
        yield prefix, self
        for key, value in self:
            if isinstance(value, Section):
                yield from value.sections(f"{prefix}{key}.")
            elif isinstance(value, dict):
                for name, item in value.items():
                    if isinstance(item, Section):
                        yield from item.sections(f"{prefix}{key}.{name}.")

    def named_datasets(self) -> dict[str, str]:
        """The datasets that this section and those within it name, by the key's dotted name."""
        datasets = {}
        for prefix, section in self.sections():
            for key in section.dataset_keys:
                if name := getattr(section, key):
                    datasets[prefix + key] = name
        return datasets


def _restore_yes_no(value: object) -> object:
    # Only a config that another workflow parsed gets here with Yes and No turned into booleans.
    if isinstance(value, bool):
        return "Yes" if value else "No"
    return value


def _as_list(value: object) -> object:
    return [value] if isinstance(value, str | int | float) else value


def _check_distinct(values: list[Item]) -> list[Item]:
    seen = set()
    for value in values:
        if value in seen:
            raise ValueError(f"{value!r} is listed twice. List it once")
        seen.add(value)
    return values


def _check_file_name(name: str) -> str:
    if not re.fullmatch(r"[^\W_][\w.-]{0,79}", name):
        raise ValueError(
            "names become file names: use up to 80 letters, digits, '_', '-' or '.', "
            "and start with a letter or digit"
        )
    return name


# A section is on if its key is there, even with nothing after the colon.
DefaultsIfBare = BeforeValidator(lambda value: {} if value is None else value)
Name = Annotated[str, BeforeValidator(_restore_yes_no), AfterValidator(_check_file_name)]
Text = Annotated[str, BeforeValidator(_restore_yes_no)]
# Lists, for which a single value may stand.
OneOrMore = Annotated[list[Item], BeforeValidator(_as_list)]
Distinct = Annotated[list[Item], BeforeValidator(_as_list), AfterValidator(_check_distinct)]
