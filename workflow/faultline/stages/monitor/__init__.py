"""A candidate over time: when harm began, and whether it goes on."""
