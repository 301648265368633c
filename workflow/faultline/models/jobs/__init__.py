"""The jobs that fetch, fit, describe and run models."""
