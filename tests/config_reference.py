"""The tables of config/README.md, from the schema. Run this file to rewrite them."""

import ast
import inspect
import json
from itertools import pairwise
from pathlib import Path
from typing import Literal, get_args, get_origin

from faultline.config.explaining import section_in
from faultline.config.section import Section
from faultline.stages.config import Config

START = "## Top level\n"


def choices(annotation):
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return [choice for inner in get_args(annotation) for choice in choices(inner)]


def docstrings(section):
    """By key, the text under it in its class or in one that the class extends."""
    found = {}
    for owner in (one for one in reversed(section.__mro__) if issubclass(one, Section)):
        module = ast.parse(inspect.getsource(inspect.getmodule(owner)))
        for node in module.body:
            if isinstance(node, ast.ClassDef) and node.name == owner.__name__:
                for key, text in pairwise(node.body):
                    if isinstance(key, ast.AnnAssign) and isinstance(text, ast.Expr):
                        found[key.target.id] = text.value.value
    return found


def tables(section, place):
    lines = [f"## `{place}`\n" if place else START, "| Key | Default | Meaning |", "|---|---|---|"]
    below, texts = [], docstrings(section)
    for key, field in section.model_fields.items():
        inner = section_in(field.annotation)
        meaning = " ".join((field.description or texts.get(key, "")).split())
        assert meaning, f"{place}.{key} has no description"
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
