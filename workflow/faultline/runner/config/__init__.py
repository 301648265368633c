"""The whole config: the shared keys, joined with each stage's."""
