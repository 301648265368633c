"""Changing one feature of a sample, to see whether the prediction follows."""
