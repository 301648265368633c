"""Features that go with a class, and whether the model really uses them."""
