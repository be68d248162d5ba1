"""From a saved Keras model to ONNX, and running that. Nothing here imports Keras."""
