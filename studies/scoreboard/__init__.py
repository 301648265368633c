"""Faultline beside Datalab, deepchecks and Evidently, on the same faults and sound models."""
