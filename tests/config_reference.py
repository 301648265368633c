"""The tables of config/README.md, from the schema. Run this file to rewrite them."""

import json
from pathlib import Path
from typing import Literal, get_args, get_origin

from faultline.runner.config.loading import section_in
from faultline.runner.config.schema import Config

START = "## Top level\n"


def choices(annotation):
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return [choice for inner in get_args(annotation) for choice in choices(inner)]


def tables(section, place):
    lines = [f"## `{place}`\n" if place else START, "| Key | Default | Meaning |", "|---|---|---|"]
    below = []
    for key, field in section.model_fields.items():
        inner = section_in(field.annotation)
        assert field.description, f"{place}.{key} has no description"
        meaning = " ".join(field.description.split())
        if len(options := choices(field.annotation)) > 1:
            meaning += f" Values: {', '.join(f'`{option}`' for option in options)}."
        default = "required" if field.is_required() else ""
        if not (default or inner or field.default in (None, [], {})):
            default = f"`{json.dumps(field.default, default=str).replace(chr(34), '')}`"
        lines.append(f"| `{field.alias or key}` | {default} | {meaning} |")
        if inner:
            named = ".NAME" * (get_origin(field.annotation) is dict)
            below += tables(inner, f"{place}.{key}{named}".lstrip("."))
    return ["\n".join(lines) + "\n", *below]


def reference():
    return "\n".join(tables(Config, ""))


if __name__ == "__main__":
    page = Path(__file__).parents[1] / "config/README.md"
    page.write_text(page.read_text("utf-8").split(START)[0] + reference(), "utf-8")
