"""The samples of new data that are worth labelling, and what their labels show."""
