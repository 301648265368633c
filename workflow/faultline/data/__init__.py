"""Reading users' tables and files."""
