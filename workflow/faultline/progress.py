"""Progress as log records. A job passes them on to the launcher, which draws the bars."""

import logging

LOGGER = logging.getLogger("faultline.progress")


def announce(done: int, total: int) -> None:
    """Record progress, at most once a percent."""
    if done * 100 // total != (done - 1) * 100 // total:
        LOGGER.info("%d/%d", done, total)
