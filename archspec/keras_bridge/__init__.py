"""From the graph to Keras and back. All but `model_file` needs `runtime.start_keras` first."""
