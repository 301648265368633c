"""Cells that hold several scores, as lists, dicts or a transformers pipeline's output."""

import ast
import json
import re
from contextlib import suppress

_NUMPY_SCALAR = re.compile(r"\b(?:np|numpy)\.\w+\(([^()]*)\)")
_WRAPPER = re.compile(r"(?:array|tensor)\((\[.*\])[^\]]*\)", re.DOTALL)
_SPACE_BETWEEN_NUMBERS = re.compile(r"(?<=[\d.])\s+(?=[-\d.])")

ScoreList = list[float]  # in the order of the classes
ScoreDict = dict[str, float]  # by class


def holds_several(cell: str) -> bool:
    return cell.startswith(("[", "{", "(", "array(", "tensor("))


def parse_score_cell(cell: str) -> ScoreList | ScoreDict | None:
    """None if the cell holds no scores."""
    value = _parse_literal(cell)
    while isinstance(value, list | tuple) and len(value) == 1 and not _is_number(value[0]):
        value = value[0]  # a batch of one
    if isinstance(value, dict) and value.keys() >= {"label", "score"}:
        value = [value]
    if isinstance(value, list | tuple) and value and all(isinstance(x, dict) for x in value):
        value = {entry.get("label"): entry.get("score") for entry in value}
    if isinstance(value, dict) and value and all(map(_is_number, value.values())):
        return {str(name): float(score) for name, score in value.items()}
    if isinstance(value, list | tuple) and value and all(map(_is_number, value)):
        return list(map(float, value))
    return None


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)


def _parse_literal(cell: str) -> object:
    """As JSON, Python, numpy or torch print it."""
    with suppress(ValueError, RecursionError):
        return json.loads(cell)
    text = _NUMPY_SCALAR.sub(r"\1", cell)
    if wrapper := _WRAPPER.fullmatch(text):
        text = wrapper[1]
    if "," not in text and ":" not in text:
        text = _SPACE_BETWEEN_NUMBERS.sub(",", text)
    with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return ast.literal_eval(text)
    return None
