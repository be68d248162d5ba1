"""Training, evaluation, prediction and export of runs."""
