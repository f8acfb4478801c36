"""How to run and time a case. TensorFlow reads these settings as it is imported."""

import os

os.environ["KERAS_BACKEND"] = "tensorflow"
os.environ["NO_GCE_CHECK"] = "true"  # or TensorFlow looks for Google's metadata server
os.environ["TF_OVERRIDE_GLOBAL_THREADPOOL"] = "1"  # a thread pool for each CPU device
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")  # off by default on some processors
os.environ.setdefault("TF_GPU_THREAD_MODE", "gpu_private")  # JPEG decoding cannot delay launches
os.environ.setdefault("TF_USE_CUDNN_BATCHNORM_SPATIAL_PERSISTENT", "1")  # as tf_cnn_benchmarks
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "1")
