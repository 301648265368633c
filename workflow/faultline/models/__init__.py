"""Running, describing, fitting and scoring ONNX models."""

import os

# onnxruntime otherwise reports on the models that it loads, from a thread that rules out forking.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
