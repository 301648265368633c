"""Samples, models, statistics, and the types that all stages share."""
