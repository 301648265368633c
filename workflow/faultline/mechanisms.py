"""Mechanisms: what a model looks at, and what it should."""

from faultline.stages.mechanisms.votes import aggregate_votes
from faultline.stats.association import typicality

__all__ = ["aggregate_votes", "typicality"]
