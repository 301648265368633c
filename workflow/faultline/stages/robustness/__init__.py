"""Perturbations and neuron coverage."""
