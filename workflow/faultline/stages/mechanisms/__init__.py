"""What the model looks at, set against what people expect."""
