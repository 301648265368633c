"""How long a user waits, from the command to the answer. Every command starts cold."""
