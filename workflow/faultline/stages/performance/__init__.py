"""How often the model is right, for which classes and subgroups, and whether it is set up right."""
