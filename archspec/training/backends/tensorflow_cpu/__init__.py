"""Faster stand-ins for stock layers on TensorFlow's processor kernels, with the same variables."""
