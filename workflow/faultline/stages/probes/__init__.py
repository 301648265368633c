"""Behavioural tests: edits whose right effect on the prediction is known."""
