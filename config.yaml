# This runs as it stands: a smoke test on this machine. docs/configuration.md lists every key.

name: first-run # results go to results/<name>/
repeats: 1 # jobs for each case; 3 or more give intervals
benchmarks: quick # or standard (to compare partitions), acceptance, weekly, or a list such as:

# benchmarks:
#   - suite: cnn
#     model: [resnet50, vgg16]
#     precision: [tf32, fp16]
#     batch_size: 64
#     data: [synthetic, imagenet]
#   - suite: transformer
#     batch_size: max
#   - suite: hardware
#     precision: [tf32, fp16]
#   - suite: keras
#   - suite: rnn
#     shape: latency
#   - suite: ai-benchmark

# Without targets, this machine is measured; or, with `--profile slurm`, every GPU type there is.
# target_defaults: {account: my-project}

# `gresbench discover` prints your cluster's targets. They need `--profile slurm`:
# targets:
#   a100:
#     partition: gpu
#     gpu_type: A100
#     devices_per_node: [1, 2, 4]
#     cpus_per_device: 8

# datasets:
#   imagenet:
#     source: /path/to/imagenet # or a URL
