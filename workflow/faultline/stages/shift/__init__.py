"""Shift tests on embeddings."""
