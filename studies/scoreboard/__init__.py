"""Faultline beside Datalab, deepchecks and Evidently, on the same faults and sound models."""

WRITES_REPORTS = "PEER_WRITES_REPORTS"  # in the environment of a peer that is to write its own
