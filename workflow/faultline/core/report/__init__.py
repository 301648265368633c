"""What a stage's part of the report is made of."""
