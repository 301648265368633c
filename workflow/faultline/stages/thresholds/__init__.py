"""The threshold as a choice: what each would give, and what that is worth."""
