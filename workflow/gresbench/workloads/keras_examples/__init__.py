"""The eight models of Keras' example benchmarks."""
