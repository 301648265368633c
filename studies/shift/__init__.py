"""Betthauser et al., arXiv 2202.02339: the tables of the shift tests, with their error rates."""
