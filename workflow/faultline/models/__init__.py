"""Running, describing, fitting and scoring ONNX models."""
