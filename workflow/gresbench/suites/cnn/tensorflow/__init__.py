"""The cnn suite in TensorFlow."""
