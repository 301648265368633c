"""`faultline init`: a commented config, from what a model and a table show."""
