"""An audit's `shortcuts` section."""

from pydantic import Field

from faultline.config.section import OneOrMore, Section, Text


class Shortcuts(Section):
    """Finds features of the reference that go with a class, and tests whether the model uses
    them."""

    calls: int = Field(default=3000, ge=160, le=1_000_000)
    """The most model calls. A feature takes 160 to 400 for each class that it goes with."""
    expected: dict[Text, OneOrMore[Text]] = {}
    """Per class, the features that it may rest on, as in `{ripe: [red], sport: [goal]}`. Give a
    word, a colour, or a `kind` from features.csv. Those in `mechanisms.expected` count too."""
