"""Ids and samples that two datasets share."""
