"""Attributes, sources and columns that give the label away."""
