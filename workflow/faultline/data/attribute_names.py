"""What an attribute's name says about it."""

import re

from faultline.data.cells import fold_header

_SOURCE = re.compile(
    r"\b(site|hospital|clinic|cent(re|er)|institut\w*|facility|lab|ward|department|location|source"
    r"|origin|cohort|data ?set|study|batch|scanner|device|camera|microphone|machine|vendor"
    r"|manufacturer|protocol|view|domain)s?\b"
)
_PROTECTED = re.compile(r"\b(sex|gender|race|ethnicity|religion|nationality)\b")
_AGE = re.compile(r"\bage\b")


def names_a_source(name: str) -> bool:
    """Where or how the samples were collected."""
    return bool(_SOURCE.search(fold_header(name)))


def is_protected(name: str) -> bool:
    """A trait of people that the law commonly bars from deciding about them."""
    return bool(_PROTECTED.search(fold_header(name)))


def is_demographic(name: str) -> bool:
    return is_protected(name) or bool(_AGE.search(fold_header(name)))
