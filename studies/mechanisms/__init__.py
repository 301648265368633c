"""The mechanisms stage on digit models with planted biases, with simulated workers."""
