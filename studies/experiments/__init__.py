"""The papers' experiments and the planted-fault benchmark, as ordinary audits and their scores."""
