"""Markdown in which users' names stay text."""

import re

_SYNTAX = re.compile(r"[\\`*_\[\]<>|#~$&!@:]|(?<=www)\.")


def escape(text: str) -> str:
    """It then makes no link, tag, mention or cell."""
    one_line = " ".join(text.split())
    escaped = _SYNTAX.sub(r"\\\g<0>", one_line)
    return escaped.replace("@", "@&#8203;")  # a zero-width space breaks a mention


def markdown_table(header: list[str], rows: list[list[str]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(f"| {' | '.join(map(escape, cells))} |" for cells in lines)
