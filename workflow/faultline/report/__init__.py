"""The audit's one-file report."""
