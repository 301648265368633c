"""Findings: the stages joined into what is wrong, worst first."""
