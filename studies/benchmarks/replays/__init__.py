"""Seeded audits that replay one recording of a backbone, for benchmarks/sampling.py."""
