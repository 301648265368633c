"""Planted biases and simulated workers. No analysis may import this package."""
