"""Nearly all that Snakemake makes while importing and planning lives on, and is no garbage."""

import atexit
import gc


def collect_garbage_rarely() -> None:
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)  # or Python searches everything once more before it exits
