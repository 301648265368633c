"""Twelve real models with published faults, and whether Faultline finds them."""
