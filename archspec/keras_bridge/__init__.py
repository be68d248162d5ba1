"""From the graph to Keras. Call `runtime.start_keras` before importing anything here."""
