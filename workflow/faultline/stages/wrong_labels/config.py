"""An audit's `wrong_labels` section."""

from faultline.config.section import Section


class WrongLabels(Section):
    """With `{}`, lists the labels that are probably wrong, and estimates their share."""
