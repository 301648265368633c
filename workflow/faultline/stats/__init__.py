"""Intervals, measures and tests that several stages use."""
