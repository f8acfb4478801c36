name: example
repeats: 3
data_dir: data
benchmarks:
- suite: cnn
  precision: [fp32, fp16]
  warmup_steps: 1
  steps: 3
  batch_size: [2]
  mode: [training]
  data: [sample]
  variable_update: [replicated]
  all_reduce: [nccl]
  gradient_repacking: [0]
  local_parameter_device: [gpu]
  compile: [false]
  seed: 1234
  model: [resnet50]
  xla: [false]
  data_format: [NHWC]
  optimizer: [momentum]
  weight_decay: [4.0e-05]
  distortions: [false]
  accuracy: false
targets:
  local:
    device_kind: cpu
    devices_per_node: [1, 2]
    cpus_per_device: 1
