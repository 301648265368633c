"""A file of class names."""

import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from faultline.data.tables import read_table
from faultline.errors import FaultlineError


def read_classes(path: Path, column: str | None) -> list[str]:
    """In order, from a column, from JSON, or one a line."""
    if column:
        return told_apart(read_table(path, [column]).columns[column])
    try:
        text = path.read_text(encoding="utf-8-sig")
        lines = [line.strip() for line in text.split("\n") if line.strip()]
        return told_apart(names_in(json.loads(text)) if path.suffix.lower() == ".json" else lines)
    except (OSError, ValueError, LookupError, TypeError) as error:
        raise FaultlineError(
            f"{path}: {error!s}. Give a UTF-8 file of classes: one a line, or a JSON list."
        ) from error


def names_in(content: Any) -> list[str]:
    """From a list, from names by position, or from a Hugging Face or timm config.json."""
    if isinstance(content, dict):
        content = content.get("id2label") or content.get("label_names") or content
    if isinstance(content, dict):
        by_position = {str(key): name for key, name in content.items()}
        if all(isinstance(position, int) for position in content.values()):
            by_position = {str(position): name for name, position in content.items()}
        content = [by_position[str(position)] for position in range(len(content))]
    return [" ".join(name) if isinstance(name, list) else str(name) for name in content]


def told_apart(names: Sequence[str]) -> list[str]:
    """ImageNet has two cranes, so repeats get their position. So do outputs with no name."""
    counts = Counter(names)
    return [
        f"{name} ({i})".strip() if counts[name] > 1 or not name else name
        for i, name in enumerate(names)
    ]
