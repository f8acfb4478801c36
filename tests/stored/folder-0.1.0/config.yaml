name: released
repeats: 1
targets:
  here: {device_kind: cpu, devices_per_node: [1, 2], cpus_per_device: 1}
benchmarks:
  - {model: lenet, precision: [fp32, fp16], batch_size: 4, warmup_steps: 1, steps: 3}
  - {model: lenet, precision: fp32, batch_size: 4, devices: 1, mode: inference, steps: 3, warmup_steps: 0}
  - {suite: transformer, model: gpt2_tiny, xla: false, devices: 1, warmup_steps: 0, steps: 2}
  - {suite: hardware, model: [gemm, all_reduce], precision: fp32, size: 64K, warmup_steps: 0, steps: 2}
  - {suite: keras, model: reuters_mlp, devices: 1, warmup_steps: 0, steps: 2}
  - {suite: rnn, model: gru, mode: inference, shape: 2x4x8x8, devices: 1, warmup_steps: 0, steps: 2}
  - {suite: ai-benchmark, test: "1.1", batch_size: 1, devices: 1, steps: 1}
  - {suite: custom, model: "models/tiny.py:build", devices: 1, warmup_steps: 0, steps: 2}
