"""Whether the model meets the user's own requirements."""
