"""Why Faultline has code of its own for some things that a library also does."""
