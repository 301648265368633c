"""Intervals, tests and metrics: arrays in, a named result out.

Throughout, `groups` holds each sample's id. Samples that share an id need not be independent.
`tail` is the probability that one end of an interval is wrong, so 0.025 gives a 95 % interval.
"""
