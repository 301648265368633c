"""Benchmarks that run the stages in memory, on small models of real data."""
