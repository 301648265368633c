"""The picture and the linear head for which library_pixels.json holds each library's scores.

`python benchmarks/library_pixels.py --record` wrote those, by running the libraries themselves.
"""

import numpy as np
from PIL import Image


def photo():
    """50 × 30 pixels of fine detail, partly transparent."""
    rows, columns, bands = np.indices((30, 50, 4))
    values = (rows * rows * 7 + columns * columns * 3 + rows * columns + bands * 61) % 256
    return Image.fromarray(values.astype(np.uint8))


def head(size):
    return np.sin(np.outer(np.arange(size) ** 1.5, [1, 2])) / np.sqrt(size)
