version: 1
finding: behaviour-0a1b2c
title: The prediction changes with another country's name
at_least: 0.9
columns:
  text:
  - text
tables:
  reviews: 0123456789abcdef
