"""Reading users' tables and files, and writing result tables."""
