"""What the studies share: datasets, planted faults, timing, and their tables."""
