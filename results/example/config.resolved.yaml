name: example
repeats: 3
data_dir: data
benchmarks:
- suite: cnn
  model: [resnet50]
  mode: [training]
  precision: [fp32, fp16]
  data: [sample]
  batch_size: [2]
  variable_update: [replicated]
  all_reduce: [nccl]
  gradient_repacking: [0]
  local_parameter_device: [gpu]
  xla: [false]
  data_format: [NHWC]
  optimizer: [momentum]
  weight_decay: [4.0e-05]
  distortions: [false]
  accuracy: false
  seed: 1234
  warmup_steps: 1
  steps: 3
targets:
  local:
    device_kind: cpu
    devices_per_node: [1, 2]
    cpus_per_device: 1
