# Generated from gresbench/config/models.py by `make schema`.
$schema: https://json-schema.org/draft/2020-12/schema
$defs:
  BenchmarkConfig:
    additionalProperties: false
    description: What to measure. Where a key takes a list, every combination is a case.
    properties:
      suite:
        const: cnn
        default: cnn
        description: The family of workloads.
        title: Suite
        type: string
      model:
        anyOf:
        - enum:
          - trivial
          - lenet
          - alexnet
          - overfeat
          - vgg11
          - vgg16
          - vgg19
          - googlenet
          - inception3
          - inception4
          - resnet50
          - resnet50_v1.5
          - resnet50_v2
          - resnet101
          - resnet152
          type: string
        - items:
            enum:
            - trivial
            - lenet
            - alexnet
            - overfeat
            - vgg11
            - vgg16
            - vgg19
            - googlenet
            - inception3
            - inception4
            - resnet50
            - resnet50_v1.5
            - resnet50_v2
            - resnet101
            - resnet152
            type: string
          type: array
        default:
        - resnet50
        - vgg16
        - inception3
        description: The network.
        title: Model
      mode:
        anyOf:
        - enum:
          - training
          - inference
          type: string
        - items:
            enum:
            - training
            - inference
            type: string
          type: array
        default:
        - training
        description: Inference is the forward pass alone.
        title: Mode
      precision:
        anyOf:
        - enum:
          - fp32
          - tf32
          - fp16
          - bf16
          type: string
        - items:
            enum:
            - fp32
            - tf32
            - fp16
            - bf16
            type: string
          type: array
        default:
        - tf32
        description: fp32 turns TF32 off, tf32 allows it, and fp16 and bf16 are mixed precision.
        title: Precision
      data:
        anyOf:
        - type: string
        - items:
            type: string
          type: array
        default:
        - synthetic
        description: synthetic, sample, imagenette, imagenet, or another name under `datasets`.
        title: Data
      batch_size:
        anyOf:
        - exclusiveMinimum: 0
          type: integer
        - items:
            exclusiveMinimum: 0
            type: integer
          type: array
        - type: 'null'
        default: null
        description: 'For each device (weak scaling). Omitted: the model''s own.'
        title: Batch Size
      global_batch_size:
        anyOf:
        - exclusiveMinimum: 0
          type: integer
        - items:
            exclusiveMinimum: 0
            type: integer
          type: array
        - type: 'null'
        default: null
        description: Divided among the devices (strong scaling), instead of `batch_size`.
        title: Global Batch Size
      devices:
        anyOf:
        - exclusiveMinimum: 0
          type: integer
        - items:
            exclusiveMinimum: 0
            type: integer
          type: array
        - type: 'null'
        default: null
        description: Only these of each target's device counts.
        title: Devices
      variable_update:
        anyOf:
        - enum:
          - replicated
          - parameter_server
          - independent
          type: string
        - items:
            enum:
            - replicated
            - parameter_server
            - independent
            type: string
          type: array
        default:
        - replicated
        description: Weights on every device, one master copy, or devices that exchange nothing.
        title: Variable Update
      all_reduce:
        anyOf:
        - enum:
          - nccl
          - copy
          type: string
        - items:
            enum:
            - nccl
            - copy
            type: string
          type: array
        default:
        - nccl
        description: Sum replicated gradients by NCCL (a ring on CPUs), or by copying them to one device.
        title: All Reduce
      gradient_repacking:
        anyOf:
        - exclusiveMaximum: 2147483648
          minimum: 0
          type: integer
        - items:
            exclusiveMaximum: 2147483648
            minimum: 0
            type: integer
          type: array
        default:
        - 0
        description: Exchange replicated gradients as this many equal pieces; 0 does not repack.
        title: Gradient Repacking
      local_parameter_device:
        anyOf:
        - enum:
          - gpu
          - cpu
          type: string
        - items:
            enum:
            - gpu
            - cpu
            type: string
          type: array
        default:
        - gpu
        description: 'Where master weights, or copied sums, are kept: spread over the devices, or on the
          host.'
        title: Local Parameter Device
      xla:
        anyOf:
        - type: boolean
        - items:
            type: boolean
          type: array
        default:
        - false
        description: Compile the forward and backward pass with XLA.
        title: Xla
      data_format:
        anyOf:
        - enum:
          - NHWC
          - NCHW
          type: string
        - items:
            enum:
            - NHWC
            - NCHW
            type: string
          type: array
        default:
        - NHWC
        description: The layout of activations. CPUs compute NCHW only with `xla`.
        title: Data Format
      optimizer:
        anyOf:
        - enum:
          - sgd
          - momentum
          - rmsprop
          - adam
          type: string
        - items:
            enum:
            - sgd
            - momentum
            - rmsprop
            - adam
            type: string
          type: array
        default:
        - momentum
        description: The update rule.
        title: Optimizer
      learning_rate:
        anyOf:
        - exclusiveMinimum: 0
          type: number
        - type: 'null'
        default: null
        description: 'A constant rate. Omitted: the model''s schedule.'
        title: Learning Rate
      weight_decay:
        anyOf:
        - minimum: 0
          type: number
        - items:
            minimum: 0
            type: number
          type: array
        default:
        - 4.0e-05
        description: The weight of the L2 loss.
        title: Weight Decay
      loss_scale:
        anyOf:
        - exclusiveMinimum: 0
          type: number
        - type: 'null'
        default: null
        description: 'A fixed loss scale for fp16. Omitted: dynamic, and steps that overflow are skipped.'
        title: Loss Scale
      distortions:
        anyOf:
        - type: boolean
        - items:
            type: boolean
          type: array
        default:
        - false
        description: Add colour jitter to the random crop and flip.
        title: Distortions
      accuracy:
        default: false
        description: Compute each training batch's top-1 and top-5 accuracy.
        title: Accuracy
        type: boolean
      seed:
        default: 1234
        description: Seeds the weights and the order of the input.
        exclusiveMaximum: 2147483648
        minimum: 0
        title: Seed
        type: integer
      warmup_steps:
        anyOf:
        - exclusiveMaximum: 2147483648
          minimum: 0
          type: integer
        - type: 'null'
        default: null
        description: 'Untimed steps after the first, which compiles. Omitted: until steady, for at most
          60 s.'
        title: Warmup Steps
      steps:
        anyOf:
        - exclusiveMinimum: 0
          type: integer
        - type: 'null'
        default: null
        description: 'Timed steps. Omitted: 30 s.'
        title: Steps
      epochs:
        anyOf:
        - exclusiveMinimum: 0
          type: number
        - type: 'null'
        default: null
        description: Timed passes over the data, instead of `steps`.
        title: Epochs
      train_dir:
        anyOf:
        - minLength: 1
          type: string
        - type: 'null'
        default: null
        description: Save a checkpoint below this folder at the end of each training.
        title: Train Dir
    title: BenchmarkConfig
    type: object
  DatasetConfig:
    additionalProperties: false
    description: A set of images, to be converted to TFRecords.
    properties:
      source:
        anyOf:
        - minLength: 1
          type: string
        - type: 'null'
        default: null
        description: A folder or a URL that holds ImageNet's tars; class folders; or one archive of them.
        title: Source
      checksums:
        additionalProperties:
          type: string
        default: {}
        description: The SHA-256 or MD5 of each downloaded file, by name. ImageNet's own are built in.
        title: Checksums
        type: object
    title: DatasetConfig
    type: object
  TargetConfig:
    additionalProperties: false
    description: 'Where to measure: one GPU type in one SLURM partition, or this machine.'
    properties:
      partition:
        anyOf:
        - type: string
        - type: 'null'
        default: null
        description: 'The SLURM partition. Omitted: this machine.'
        title: Partition
      device_kind:
        anyOf:
        - enum:
          - gpu
          - cpu
          type: string
        - type: 'null'
        default: null
        description: 'With cpu, replicas run on CPU cores. Omitted: gpu, except on a machine that has
          none.'
        title: Device Kind
      gpu_type:
        anyOf:
        - type: string
        - type: 'null'
        default: null
        description: 'The GRES type, such as A100 in gpu:A100:4. Omitted: any.'
        title: Gpu Type
      devices_per_node:
        anyOf:
        - exclusiveMinimum: 0
          type: integer
        - items:
            exclusiveMinimum: 0
            type: integer
          type: array
        - type: 'null'
        default: null
        description: 'Device counts to measure. Omitted: 1 on SLURM; here 1, 2, 4... GPUs, or 1 and 2
          on CPU.'
        title: Devices Per Node
      cpus_per_device:
        anyOf:
        - exclusiveMinimum: 0
          type: integer
        - type: 'null'
        default: null
        description: 'Omitted: on SLURM, 4 for a GPU and 1 for a CPU device; here, all CPUs are used.'
        title: Cpus Per Device
      mem_per_device:
        anyOf:
        - type: string
        - type: integer
        - type: 'null'
        default: null
        description: 'Host memory, such as 64G. Omitted: 16000M.'
        title: Mem Per Device
      time_limit:
        anyOf:
        - type: string
        - type: integer
        - type: 'null'
        default: null
        description: 'For each job, as sbatch takes it, or as 2h. Omitted: on SLURM, 10 minutes and 10
          a case.'
        title: Time Limit
      account:
        anyOf:
        - type: string
        - type: 'null'
        default: null
        description: For sbatch --account.
        title: Account
      qos:
        anyOf:
        - type: string
        - type: 'null'
        default: null
        description: For sbatch --qos.
        title: Qos
      constraint:
        anyOf:
        - type: string
        - type: 'null'
        default: null
        description: For sbatch --constraint.
        title: Constraint
      reservation:
        anyOf:
        - type: string
        - type: 'null'
        default: null
        description: For sbatch --reservation.
        title: Reservation
    title: TargetConfig
    type: object
additionalProperties: false
description: The configuration of gresbench.
properties:
  name:
    default: default
    description: The run's folder is results/<name>/.
    title: Name
    type: string
  repeats:
    default: 3
    description: Jobs for each case. Fewer than 3 give no interval.
    exclusiveMinimum: 0
    title: Repeats
    type: integer
  data_dir:
    default: data
    description: Where downloads and TFRecords go.
    minLength: 1
    title: Data Dir
    type: string
  only:
    anyOf:
    - type: string
    - type: 'null'
    default: null
    description: Keep only the cases whose name this regular expression is found in.
    title: Only
  targets:
    anyOf:
    - additionalProperties:
        $ref: '#/$defs/TargetConfig'
      type: object
    - type: 'null'
    default: null
    description: 'Where to measure, by a name of your choice. Omitted: this machine.'
    title: Targets
  datasets:
    anyOf:
    - additionalProperties:
        $ref: '#/$defs/DatasetConfig'
      type: object
    - type: 'null'
    default: null
    description: Sources of images, by the name that `data` uses.
    title: Datasets
  benchmarks:
    anyOf:
    - enum:
      - quick
      - standard
      - isc18
      type: string
    - items:
        $ref: '#/$defs/BenchmarkConfig'
      type: array
    description: 'A list, or a preset: quick (the default), standard or isc18.'
    title: Benchmarks
title: Config
type: object
