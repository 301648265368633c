"""Samples of a candidate that are unlike anything in the reference."""
