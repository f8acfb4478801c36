"""A site's own Keras model."""
