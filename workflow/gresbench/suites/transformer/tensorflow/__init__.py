"""The transformer suite in TensorFlow."""
