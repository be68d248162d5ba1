"""From a data source to labelled samples. Nothing here imports Keras."""
