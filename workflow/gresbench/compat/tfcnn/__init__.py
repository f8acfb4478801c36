"""`gresbench tf-cnn`: the flags and the log of tf_cnn_benchmarks, on the tuned step."""
