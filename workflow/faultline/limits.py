"""Limits on input, set above real use. docs/limitations.md states them."""

PIXELS = 80_000_000
ROWS = 5_000_000
VIRTUAL_IMAGES = 100_000_000
POOLED_POINTS = 20_000
