"""The public data sets that the experiments use: where they come from, and how they are checked."""
