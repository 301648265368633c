"""Faultline beside other libraries that do the same work, in one run and on the same threads."""
