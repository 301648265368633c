"""What all stages share: their declaration, tables, findings, grading and parts of a report."""
