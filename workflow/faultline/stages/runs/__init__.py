"""How much the results vary over several runs of one model."""
