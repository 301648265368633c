"""Classes and subgroups that the training data nearly lacks."""
