"""Bundles and onnxruntime sessions."""
