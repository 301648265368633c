"""The whole config, in which each stage has its key. Unknown keys are refused."""

from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field, create_model

from faultline.config import schema
from faultline.config.section import DefaultsIfBare, Name
from faultline.data.public.catalogue import MAIN_FILES
from faultline.stages import all_stages

_KEYS: dict[str, Any] = {
    stage.name: (Annotated[keys | None, DefaultsIfBare], Field(None, description=keys.__doc__))
    for stage in all_stages()
    if (keys := stage.settings)
}
if TYPE_CHECKING:
    Audit = schema.Audit
else:
    Audit = create_model("Audit", __base__=schema.Audit, **_KEYS)


class Config(schema.Config):
    public_sets = tuple(MAIN_FILES)

    audits: dict[Name, Audit] = {}
    """The audits, by name. Each writes to `<results>/<name>/`."""
