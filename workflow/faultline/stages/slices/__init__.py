"""Groups of similar samples on which the model does clearly worse."""
