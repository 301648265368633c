"""The audited model against another, on the same samples."""
