"""The `cnn` suite: the ImageNet classifiers that tf_cnn_benchmarks measures."""
