"""Accuracy on new data, judged without labels."""
