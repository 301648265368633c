"""The whole config, in which each stage has its key. Unknown keys are refused."""

from typing import TYPE_CHECKING, Annotated, Any

from pydantic import Field, create_model

from faultline.config import schema
from faultline.config.section import DefaultsIfBare, Name
from faultline.data.public.catalogue import MAIN_FILES
from faultline.stages import all_stages


def _stage_fields() -> dict[str, Any]:
    """An optional field for each stage that has settings, as `create_model` takes them."""
    fields = {}
    for stage in all_stages():
        if stage.settings:
            annotation: object = Annotated[stage.settings | None, DefaultsIfBare]
            fields[stage.name] = (annotation, Field(None, description=stage.settings.__doc__))
    return fields


if TYPE_CHECKING:
    Audit = schema.Audit
else:
    Audit = create_model("Audit", __base__=schema.Audit, **_stage_fields())


class Config(schema.Config):
    public_sets = tuple(MAIN_FILES)

    audits: dict[Name, Audit] = {}
    """The audits, by name. Each writes to `<results>/<name>/`."""
