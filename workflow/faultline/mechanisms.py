"""Mechanisms: what a model looks at, and what it should."""

from faultline.stages.mechanisms.association import typicality
from faultline.stages.mechanisms.votes import aggregate_votes

__all__ = ["aggregate_votes", "typicality"]
