"""How often the model is right, for whom, and whether it is fed rightly."""
