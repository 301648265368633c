"""Ids and samples that two datasets share."""

REPAIR_DATA = "the data of its repair"  # as `other`. No dataset's name has a space
UNKNOWN_REPAIRS = "unknown_repairs.json"  # the model's repairs whose records were not found
