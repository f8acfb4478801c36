"""The custom suite in TensorFlow."""
