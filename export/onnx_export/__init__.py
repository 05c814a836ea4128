"""ONNX export, quantization and parity checks."""
