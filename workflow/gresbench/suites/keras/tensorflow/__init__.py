"""The keras suite in TensorFlow."""
