"""Lines for the terminal, in which users' names stay text."""

import re

from rich.console import Console

_COLOURS = {"high": "red", "medium": "yellow", "good": "green"}


def printable(line: str) -> str:
    """A name cannot start a line or steer the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", line)


def plain_console() -> Console:
    return Console(markup=False, highlight=False, emoji=False, soft_wrap=True)


def show(console: Console, title: str, warnings: list[str], lines: list[tuple[str, str]]) -> None:
    """Each of the `lines` comes after the word that sets its colour, or after nothing."""

    def print_line(text: str, style: str | None) -> None:
        console.print(text, style=style, emoji=False, soft_wrap=True)

    print_line(f"\n{printable(title)}", "bold")
    for warning in warnings:
        print_line(f"  Warning: {printable(warning)}", "bold red")
    for tone, line in lines:
        print_line(f"  {printable(line)}", _COLOURS.get(tone))
