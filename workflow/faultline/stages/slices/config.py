"""An audit's `slices` section."""

from faultline.config.section import Section


class Slices(Section):
    """With `{}`, searches each labelled dataset for groups of samples on which the model does
    worse."""
