"""Who was studied: each dataset's make-up, and the rows that were left out."""
