"""The way to a bundle: corpora, simulator, models, training and ONNX export."""
