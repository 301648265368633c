"""A better last layer, and the evidence for it on held-out ids."""
