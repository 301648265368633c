"""How a model does on data that has no labels."""
