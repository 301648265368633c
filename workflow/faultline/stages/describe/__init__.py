"""What images show, in everyday words, as a vision-language model names it."""
