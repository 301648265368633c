"""Limits on input, set above real use. docs/reference/inputs.md states them."""

PIXELS = 80_000_000
ROWS = 5_000_000
VIRTUAL_IMAGES = 100_000_000
POOLED_POINTS = 20_000
SOUND_SECONDS = 3600
PERTURBED_SAMPLES = 100_000_000
SHARD_BLOCK = 1024  # rows; also the most in a batch of a pass over a table
COVERAGE_CELLS = 1_000_000_000
CONFIG_VALUES = 1_000_000
CONFIG_DEPTH = 30
COMPARED_PAIRS = 10**10  # in the search for near-duplicates
ALIGNED_IMAGES = 20_000  # of each dataset, in the search for moved, cropped and mirrored copies
WINDOWS = 10_000  # of one candidate
