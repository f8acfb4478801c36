# Generated from gresbench/config/ by `make schema`.
$schema: https://json-schema.org/draft/2020-12/schema
$defs:
  AiBenchmark:
    additionalProperties: false
    description: AI-Benchmark's 42 tests. Leave every key out for an official score.
    properties:
      suite:
        const: ai-benchmark
        title: Suite
        type: string
      framework:
        anyOf:
        - type: string
        - items:
            type: string
          type: array
        - type: 'null'
        default: null
        description: 'tensorflow or pytorch. The cnn, transformer, hardware, health and custom suites
          have both.

          See docs/pytorch.md. Omitted: tensorflow, or pytorch for `llm`.'
        title: Framework
      precision:
        anyOf:
        - enum:
          - fp32
          - tf32
          type: string
        - items:
            enum:
            - fp32
            - tf32
            type: string
          type: array
        default:
        - tf32
        description: The original allows TF32.
        title: Precision
      devices:
        anyOf:
        - exclusiveMinimum: 0
          maximum: 2147483647
          type: integer
        - items:
            exclusiveMinimum: 0
            maximum: 2147483647
            type: integer
          type: array
        - type: 'null'
        default: null
        description: 'Use only these of each target''s device counts. Omitted: all that the suite can
          use.'
        title: Devices
      only_targets:
        anyOf:
        - type: string
        - items:
            type: string
          type: array
        - type: 'null'
        default: null
        description: 'Run this entry only on these targets. Omitted: all.'
        title: Only Targets
      warmup_steps:
        anyOf:
        - maximum: 2147483647
          minimum: 0
          type: integer
        - type: 'null'
        default: null
        description: 'Untimed steps after the first step, which compiles. Omitted: the suite''s rule.'
        title: Warmup Steps
      steps:
        anyOf:
        - exclusiveMinimum: 0
          maximum: 2147483647
          type: integer
        - type: 'null'
        default: null
        description: 'Timed steps. Omitted: the suite''s rule.'
        title: Steps
      model:
        anyOf:
        - enum:
          - mobilenet_v2
          - inception_v3
          - inception_v4
          - inception_resnet_v2
          - resnet_v2_50
          - resnet_v2_152
          - vgg_16
          - srcnn
          - vgg19
          - srgan
          - dped
          - unet
          - spade
          - icnet
          - pspnet
          - deeplab
          - pixel_rnn
          - lstm
          - gnmt
          type: string
        - items:
            enum:
            - mobilenet_v2
            - inception_v3
            - inception_v4
            - inception_resnet_v2
            - resnet_v2_50
            - resnet_v2_152
            - vgg_16
            - srcnn
            - vgg19
            - srgan
            - dped
            - unet
            - spade
            - icnet
            - pspnet
            - deeplab
            - pixel_rnn
            - lstm
            - gnmt
            type: string
          type: array
        - type: 'null'
        default: null
        description: 'Only these sections. Omitted: all.'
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
        - type: 'null'
        default: null
        description: 'Only the tests of this mode. Omitted: both.'
        title: Mode
      test:
        anyOf:
        - enum:
          - '1.1'
          - '1.2'
          - '2.1'
          - '2.2'
          - '3.1'
          - '3.2'
          - '4.1'
          - '4.2'
          - '5.1'
          - '5.2'
          - '6.1'
          - '6.2'
          - '7.1'
          - '7.2'
          - '8.1'
          - '8.2'
          - '8.3'
          - '9.1'
          - '9.2'
          - '9.3'
          - '10.1'
          - '10.2'
          - '10.3'
          - '11.1'
          - '11.2'
          - '11.3'
          - '12.1'
          - '12.2'
          - '12.3'
          - '13.1'
          - '13.2'
          - '14.1'
          - '14.2'
          - '15.1'
          - '15.2'
          - '16.1'
          - '16.2'
          - '17.1'
          - '17.2'
          - '18.1'
          - '18.2'
          - '19.1'
          type: string
        - items:
            enum:
            - '1.1'
            - '1.2'
            - '2.1'
            - '2.2'
            - '3.1'
            - '3.2'
            - '4.1'
            - '4.2'
            - '5.1'
            - '5.2'
            - '6.1'
            - '6.2'
            - '7.1'
            - '7.2'
            - '8.1'
            - '8.2'
            - '8.3'
            - '9.1'
            - '9.2'
            - '9.3'
            - '10.1'
            - '10.2'
            - '10.3'
            - '11.1'
            - '11.2'
            - '11.3'
            - '12.1'
            - '12.2'
            - '12.3'
            - '13.1'
            - '13.2'
            - '14.1'
            - '14.2'
            - '15.1'
            - '15.2'
            - '16.1'
            - '16.2'
            - '17.1'
            - '17.2'
            - '18.1'
            - '18.2'
            - '19.1'
            type: string
          type: array
        - type: 'null'
        default: null
        description: 'Only these tests, such as 8.2. Omitted: all.'
        title: Test
      batch_size:
        anyOf:
        - exclusiveMinimum: 0
          maximum: 2147483647
          type: integer
        - type: 'null'
        default: null
        description: Shrink every larger batch to this.
        title: Batch Size
    required:
    - suite
    title: AiBenchmark
    type: object
  CnnBenchmark:
    additionalProperties: false
    description: Image classifiers on the tuned step, as tf_cnn_benchmarks has them.
    properties:
      suite:
        const: cnn
        default: cnn
        title: Suite
        type: string
      framework:
        anyOf:
        - type: string
        - items:
            type: string
          type: array
        - type: 'null'
        default: null
        description: 'tensorflow or pytorch. The cnn, transformer, hardware, health and custom suites
          have both.

          See docs/pytorch.md. Omitted: tensorflow, or pytorch for `llm`.'
        title: Framework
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
        description: 'fp32 turns TF32 off, tf32 allows it, and fp16 and bf16 are mixed precision. See

          docs/method.md#precision.'
        title: Precision
      devices:
        anyOf:
        - exclusiveMinimum: 0
          maximum: 2147483647
          type: integer
        - items:
            exclusiveMinimum: 0
            maximum: 2147483647
            type: integer
          type: array
        - type: 'null'
        default: null
        description: 'Use only these of each target''s device counts. Omitted: all that the suite can
          use.'
        title: Devices
      only_targets:
        anyOf:
        - type: string
        - items:
            type: string
          type: array
        - type: 'null'
        default: null
        description: 'Run this entry only on these targets. Omitted: all.'
        title: Only Targets
      warmup_steps:
        anyOf:
        - maximum: 2147483647
          minimum: 0
          type: integer
        - type: 'null'
        default: null
        description: 'Untimed steps after the first step, which compiles. Omitted: the suite''s rule.'
        title: Warmup Steps
      steps:
        anyOf:
        - exclusiveMinimum: 0
          maximum: 2147483647
          type: integer
        - type: 'null'
        default: null
        description: 'Timed steps. Omitted: the suite''s rule.'
        title: Steps
      batch_size:
        anyOf:
        - exclusiveMinimum: 0
          maximum: 2147483647
          type: integer
        - const: max
          type: string
        - items:
            anyOf:
            - exclusiveMinimum: 0
              maximum: 2147483647
              type: integer
            - const: max
              type: string
          type: array
        - type: 'null'
        default: null
        description: 'For each device (weak scaling), or max: the largest that fits. See

          docs/method.md#the-largest-batch. Omitted: the model''s.'
        title: Batch Size
      global_batch_size:
        anyOf:
        - exclusiveMinimum: 0
          maximum: 2147483647
          type: integer
        - items:
            exclusiveMinimum: 0
            maximum: 2147483647
            type: integer
          type: array
        - type: 'null'
        default: null
        description: Divided among the devices (strong scaling), instead of `batch_size`.
        title: Global Batch Size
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
        description: 'Weights on every device, one master copy, or devices that exchange nothing. See

          docs/method.md#several-devices.'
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
        - maximum: 2147483647
          minimum: 0
          type: integer
        - items:
            maximum: 2147483647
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
      compile:
        anyOf:
        - type: boolean
        - items:
            type: boolean
          type: array
        default:
        - false
        description: 'In PyTorch, compile the forward and backward pass with `torch.compile`. See

          docs/pytorch.md#compile-true.'
        title: Compile
      learning_rate:
        anyOf:
        - exclusiveMinimum: 0
          maximum: 1000000000000000
          type: number
        - type: 'null'
        default: null
        description: 'A constant rate. Omitted: the model''s schedule.'
        title: Learning Rate
      loss_scale:
        anyOf:
        - exclusiveMinimum: 0
          maximum: 1000000000000000
          type: number
        - type: 'null'
        default: null
        description: 'A fixed loss scale for fp16. Omitted: dynamic; steps that overflow are skipped.'
        title: Loss Scale
      seed:
        default: 1234
        description: Seeds the weights and the order of the input.
        maximum: 2147483647
        minimum: 0
        title: Seed
        type: integer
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
        description: The network. See docs/method.md#models.
        title: Model
      xla:
        anyOf:
        - type: boolean
        - items:
            type: boolean
          type: array
        default:
        - false
        description: In TensorFlow, compile the forward and backward pass with XLA.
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
        description: 'The layout of activations. GPUs and XLA may change it. Without `xla`, TensorFlow
          on CPUs

          always computes in NHWC.'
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
      weight_decay:
        anyOf:
        - maximum: 1000000000000000
          minimum: 0
          type: number
        - items:
            maximum: 1000000000000000
            minimum: 0
            type: number
          type: array
        default:
        - 4.0e-05
        description: The weight of the L2 loss.
        title: Weight Decay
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
        description: 'Report top-1 and top-5 accuracy on the training batches, as a mean over the last
          100

          steps.'
        title: Accuracy
        type: boolean
      epochs:
        anyOf:
        - exclusiveMinimum: 0
          maximum: 1000000000000000
          type: number
        - type: 'null'
        default: null
        description: Timed passes over the data, instead of `steps`.
        title: Epochs
      train_dir:
        anyOf:
        - maxLength: 4096
          minLength: 1
          type: string
        - type: 'null'
        default: null
        description: Save a checkpoint below this folder at the end of each training.
        title: Train Dir
    title: CnnBenchmark
    type: object
  CommandBenchmark:
    additionalProperties: false
    description: Any program, with metrics read from its output. docs/command.md has examples.
    properties:
      suite:
        const: command
        title: Suite
        type: string
      framework:
        anyOf:
        - enum:
          - pytorch
          - tensorflow
          type: string
        - items:
            enum:
            - pytorch
            - tensorflow
            type: string
          type: array
        - type: 'null'
        default: null
        description: 'Run it in this framework''s environment. See docs/command.md#software. Omitted:
          none.'
        title: Framework
      precision:
        anyOf:
        - enum:
          - fp64
          - fp32
          - tf32
          - fp16
          - bf16
          - fp8
          type: string
        - items:
            enum:
            - fp64
            - fp32
            - tf32
            - fp16
            - bf16
            - fp8
            type: string
          type: array
        - type: 'null'
        default: null
        description: 'A label, and the value of `{precision}`. It is not checked. Omitted: any.'
        title: Precision
      devices:
        anyOf:
        - exclusiveMinimum: 0
          maximum: 2147483647
          type: integer
        - items:
            exclusiveMinimum: 0
            maximum: 2147483647
            type: integer
          type: array
        - type: 'null'
        default: null
        description: 'Use only these of each target''s device counts. Omitted: all that the suite can
          use.'
        title: Devices
      only_targets:
        anyOf:
        - type: string
        - items:
            type: string
          type: array
        - type: 'null'
        default: null
        description: 'Run this entry only on these targets. Omitted: all.'
        title: Only Targets
      warmup_steps:
        default: null
        description: 'Not for this suite: the program times itself.'
        title: Warmup Steps
        type: 'null'
      steps:
        default: null
        description: 'Not for this suite: the program times itself.'
        title: Steps
        type: 'null'
      model:
        description: Its name in the tables.
        title: Model
        type: string
      command:
        description: 'The program and its arguments. No shell reads them, so `~`, `*` and `$VAR` stay
          as they are.

          For a shell, write `[bash, -c, ''...'']`.'
        items:
          anyOf:
          - type: string
          - type: number
          - type: boolean
        minItems: 1
        title: Command
        type: array
      launch:
        default: per_node
        description: Start it once, on each node, or for each device. See docs/command.md#launching.
        enum:
        - once
        - per_node
        - per_device
        title: Launch
        type: string
      metric:
        anyOf:
        - maxLength: 100000
          type: string
        - type: 'null'
        default: null
        description: A regular expression for a line of the output, with one group around the number.
        title: Metric
      unit:
        anyOf:
        - maxLength: 40
          type: string
        - type: 'null'
        default: null
        description: The unit of `metric`, such as samples/s or ms.
        title: Unit
      better:
        anyOf:
        - enum:
          - higher
          - lower
          type: string
        - type: 'null'
        default: null
        description: 'Which way `metric` improves. Omitted: lower for a time (ms, s/step), and higher
          for a rate

          (samples/s, GFLOPS, fps, IOPS, ns/day). Any other unit needs this key.'
        title: Better
      match:
        anyOf:
        - enum:
          - last
          - first
          - mean
          - median
          - min
          - max
          - sum
          type: string
        - type: 'null'
        default: null
        description: 'Which value counts if a process prints `metric` several times. Omitted: last.'
        title: Match
      combine:
        anyOf:
        - enum:
          - sum
          - mean
          - min
          - max
          type: string
        - type: 'null'
        default: null
        description: 'How the values of several processes become one. See docs/command.md#several-processes.

          Omitted: they must be equal.'
        title: Combine
      metrics:
        anyOf:
        - items:
            $ref: '#/$defs/MetricKeys'
          maxItems: 100
          minItems: 1
          type: array
        - type: 'null'
        default: null
        description: 'More metrics, each as `{name, pattern, unit, better, match, combine}`. Without `metric`,
          the

          first is the headline.'
        title: Metrics
      env:
        anyOf:
        - additionalProperties:
            anyOf:
            - type: string
            - type: number
            - type: boolean
            - type: 'null'
          type: object
        - type: 'null'
        default: null
        description: 'Environment variables to set; null unsets one. They are stored with the run, so
          keep secrets

          in your shell. See docs/command.md#variables.'
        title: Env
      workdir:
        anyOf:
        - maxLength: 4096
          minLength: 1
          type: string
        - type: 'null'
        default: null
        description: 'The folder in which it runs. Omitted: the working folder.'
        title: Workdir
      base_dir:
        anyOf:
        - maxLength: 4096
          minLength: 1
          type: string
        - type: 'null'
        default: null
        description: 'Stands for the working folder in this entry''s paths, without making it another
          case.

          `gresbench init --from` sets it.'
        title: Base Dir
      time_limit:
        anyOf:
        - type: string
        - type: integer
        - type: 'null'
        default: null
        description: 'For one run of the program, such as 30m. Omitted: the job''s limit, which on SLURM
          allows it

          10 minutes.'
        title: Time Limit
      modules:
        anyOf:
        - type: string
        - items:
            type: string
          type: array
        - type: 'null'
        default: null
        description: Replaces the target's `modules`; `[]` loads none.
        title: Modules
      python:
        anyOf:
        - maxLength: 4096
          minLength: 1
          type: string
        - type: 'null'
        default: null
        description: Replaces the target's `python` and `container`. Its folder comes first in PATH.
        title: Python
      container:
        anyOf:
        - maxLength: 4096
          minLength: 1
          type: string
        - type: 'null'
        default: null
        description: An Apptainer image, which replaces the target's `python` and `container`.
        title: Container
      batch_size:
        anyOf:
        - exclusiveMinimum: 0
          maximum: 2147483647
          type: integer
        - items:
            exclusiveMinimum: 0
            maximum: 2147483647
            type: integer
          type: array
        - type: 'null'
        default: null
        description: 'For each device: a label, and the value of `{batch_size}`. It is not checked.'
        title: Batch Size
      global_batch_size:
        anyOf:
        - exclusiveMinimum: 0
          maximum: 2147483647
          type: integer
        - items:
            exclusiveMinimum: 0
            maximum: 2147483647
            type: integer
          type: array
        - type: 'null'
        default: null
        description: Divided among the devices, instead of `batch_size`. It is not checked.
        title: Global Batch Size
    required:
    - suite
    - model
    - command
    title: CommandBenchmark
    type: object
  ConversionConfig:
    additionalProperties: false
    description: The SLURM jobs that convert data.
    properties:
      partition:
        anyOf:
        - maxLength: 500
          type: string
        - type: 'null'
        default: null
        description: 'Where the job goes. Omitted: a cpu target''s, or else the cluster''s default.'
        title: Partition
      account:
        anyOf:
        - maxLength: 500
          type: string
        - type: 'null'
        default: null
        description: 'For `sbatch --account`. Omitted: a target''s.'
        title: Account
      qos:
        anyOf:
        - maxLength: 500
          type: string
        - type: 'null'
        default: null
        description: 'For `sbatch --qos`. Omitted: the cpu target''s.'
        title: Qos
      cpus:
        anyOf:
        - exclusiveMinimum: 0
          maximum: 100000
          type: integer
        - type: 'null'
        default: null
        description: 'How many shards to write at once. The job gets 4,000 MB. Omitted: 4.'
        title: Cpus
      gpus:
        anyOf:
        - exclusiveMinimum: 0
          maximum: 1024
          type: integer
        - type: 'null'
        default: null
        description: GPUs to ask for and leave idle, at a site that kills jobs without one.
        title: Gpus
      time_limit:
        anyOf:
        - type: string
        - type: integer
        - type: 'null'
        default: null
        description: 'A conversion that runs out of time goes on when you run again. Omitted: 4 hours,
          or 30

          minutes for the keras suite''s data.'
        title: Time Limit
    title: ConversionConfig
    type: object
  CustomBenchmark:
    additionalProperties: false
    description: A Keras or PyTorch model of your own, on synthetic input.
    properties:
      suite:
        const: custom
        title: Suite
        type: string
      framework:
        anyOf:
        - type: string
        - items:
            type: string
          type: array
        - type: 'null'
        default: null
        description: 'tensorflow or pytorch. The cnn, transformer, hardware, health and custom suites
          have both.

          See docs/pytorch.md. Omitted: tensorflow, or pytorch for `llm`.'
        title: Framework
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
        description: 'fp32 turns TF32 off, tf32 allows it, and fp16 and bf16 are mixed precision. See

          docs/method.md#precision.'
        title: Precision
      devices:
        anyOf:
        - exclusiveMinimum: 0
          maximum: 2147483647
          type: integer
        - items:
            exclusiveMinimum: 0
            maximum: 2147483647
            type: integer
          type: array
        - type: 'null'
        default: null
        description: 'Use only these of each target''s device counts. Omitted: all that the suite can
          use.'
        title: Devices
      only_targets:
        anyOf:
        - type: string
        - items:
            type: string
          type: array
        - type: 'null'
        default: null
        description: 'Run this entry only on these targets. Omitted: all.'
        title: Only Targets
      warmup_steps:
        anyOf:
        - maximum: 2147483647
          minimum: 0
          type: integer
        - type: 'null'
        default: null
        description: 'Untimed steps after the first step, which compiles. Omitted: the suite''s rule.'
        title: Warmup Steps
      steps:
        anyOf:
        - exclusiveMinimum: 0
          maximum: 2147483647
          type: integer
        - type: 'null'
        default: null
        description: 'Timed steps. Omitted: the suite''s rule.'
        title: Steps
      batch_size:
        anyOf:
        - exclusiveMinimum: 0
          maximum: 2147483647
          type: integer
        - const: max
          type: string
        - items:
            anyOf:
            - exclusiveMinimum: 0
              maximum: 2147483647
              type: integer
            - const: max
              type: string
          type: array
        - type: 'null'
        default: null
        description: 'For each device (weak scaling), or max: the largest that fits. Omitted: 32.'
        title: Batch Size
      global_batch_size:
        anyOf:
        - exclusiveMinimum: 0
          maximum: 2147483647
          type: integer
        - items:
            exclusiveMinimum: 0
            maximum: 2147483647
            type: integer
          type: array
        - type: 'null'
        default: null
        description: Divided among the devices (strong scaling), instead of `batch_size`.
        title: Global Batch Size
      model:
        anyOf:
        - maxLength: 4096
          minLength: 1
          type: string
        - items:
            maxLength: 4096
            minLength: 1
            type: string
          type: array
        description: '`path/to/file.py:function`. The function returns the model. See docs/workloads.md.'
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
      xla:
        anyOf:
        - type: boolean
        - items:
            type: boolean
          type: array
        default:
        - false
        description: In TensorFlow, compile the step with XLA, which Keras does only on one device.
        title: Xla
      compile:
        anyOf:
        - type: boolean
        - items:
            type: boolean
          type: array
        default:
        - false
        description: In PyTorch, compile the forward and backward pass with torch.compile.
        title: Compile
    required:
    - suite
    - model
    title: CustomBenchmark
    type: object
  DatasetConfig:
    additionalProperties: false
    description: Where a data set comes from.
    properties:
      source:
        anyOf:
        - maxLength: 4096
          minLength: 1
          type: string
        - type: 'null'
        default: null
        description: A folder, a file or a URL. See docs/data.md.
        title: Source
      checksums:
        additionalProperties:
          type: string
        default: {}
        description: 'The SHA-256 or MD5 of each downloaded file, by file name. They are checked before
          conversion.

          The published ones are built in.'
        title: Checksums
        type: object
    title: DatasetConfig
    type: object
  FrameworkConfig:
    additionalProperties: false
    description: Where a target finds one framework.
    properties:
      build:
        anyOf:
        - maxLength: 4096
          minLength: 1
          type: string
        - type: 'null'
        default: null
        description: 'What `gresbench install` builds. For pytorch: cpu, cu126, cu128, cu130 or rocm7.2.
          For

          tensorflow: cpu or cuda. See docs/environments.md#which-build-is-chosen. Omitted: chosen from

          the target''s GPUs.'
        title: Build
      modules:
        anyOf:
        - maxLength: 500
          type: string
        - items:
            maxLength: 500
            type: string
          type: array
        - type: 'null'
        default: null
        description: Replaces the target's `modules`.
        title: Modules
      python:
        anyOf:
        - maxLength: 4096
          minLength: 1
          type: string
        - type: 'null'
        default: null
        description: Replaces the target's `python` and `container`.
        title: Python
      container:
        anyOf:
        - maxLength: 4096
          minLength: 1
          type: string
        - type: 'null'
        default: null
        description: Replaces the target's `python` and `container`.
        title: Container
    title: FrameworkConfig
    type: object
  HardwareBenchmark:
    additionalProperties: false
    description: The ceilings that other results are held against.
    properties:
      suite:
        const: hardware
        title: Suite
        type: string
      framework:
        anyOf:
        - type: string
        - items:
            type: string
          type: array
        - type: 'null'
        default: null
        description: 'tensorflow or pytorch. The cnn, transformer, hardware, health and custom suites
          have both.

          See docs/pytorch.md. Omitted: tensorflow, or pytorch for `llm`.'
        title: Framework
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
        description: 'fp32 turns TF32 off, tf32 allows it, and fp16 and bf16 are mixed precision. See

          docs/method.md#precision.'
        title: Precision
      devices:
        anyOf:
        - exclusiveMinimum: 0
          maximum: 2147483647
          type: integer
        - items:
            exclusiveMinimum: 0
            maximum: 2147483647
            type: integer
          type: array
        - type: 'null'
        default: null
        description: 'Use only these of each target''s device counts. Omitted: all that the suite can
          use.'
        title: Devices
      only_targets:
        anyOf:
        - type: string
        - items:
            type: string
          type: array
        - type: 'null'
        default: null
        description: 'Run this entry only on these targets. Omitted: all.'
        title: Only Targets
      warmup_steps:
        anyOf:
        - maximum: 2147483647
          minimum: 0
          type: integer
        - type: 'null'
        default: null
        description: 'Untimed steps after the first step, which compiles. Omitted: the suite''s rule.'
        title: Warmup Steps
      steps:
        anyOf:
        - exclusiveMinimum: 0
          maximum: 2147483647
          type: integer
        - type: 'null'
        default: null
        description: 'Timed steps. Omitted: the suite''s rule.'
        title: Steps
      model:
        anyOf:
        - enum:
          - gemm
          - memory
          - host_copy
          - all_reduce
          - read
          - decode
          type: string
        - items:
            enum:
            - gemm
            - memory
            - host_copy
            - all_reduce
            - read
            - decode
            type: string
          type: array
        default:
        - gemm
        - memory
        - host_copy
        - all_reduce
        - read
        - decode
        description: What to measure. See docs/ceilings.md.
        title: Model
      size:
        anyOf:
        - type: string
        - items:
            type: string
          type: array
        - type: 'null'
        default: null
        description: 'The size of the array or message, from 1K to 4G. Omitted: 512M for memory; 256M
          for

          host_copy; 64K, 1M, 16M and 256M for all_reduce.'
        title: Size
      data:
        anyOf:
        - type: string
        - items:
            type: string
          type: array
        default:
        - sample
        description: The images that read and decode take.
        title: Data
    required:
    - suite
    title: HardwareBenchmark
    type: object
  HealthBenchmark:
    additionalProperties: false
    description: Whether each node is sound. A case takes all of a node's devices.
    properties:
      suite:
        const: health
        title: Suite
        type: string
      framework:
        anyOf:
        - type: string
        - items:
            type: string
          type: array
        - type: 'null'
        default: null
        description: 'tensorflow or pytorch. The cnn, transformer, hardware, health and custom suites
          have both.

          See docs/pytorch.md. Omitted: tensorflow, or pytorch for `llm`.'
        title: Framework
      precision:
        anyOf:
        - enum:
          - fp32
          - tf32
          - fp16
          - bf16
          - fp8
          type: string
        - items:
            enum:
            - fp32
            - tf32
            - fp16
            - bf16
            - fp8
            type: string
          type: array
        - type: 'null'
        default: null
        description: 'For burn. fp8 needs PyTorch. Omitted: all that burn offers.'
        title: Precision
      devices:
        anyOf:
        - exclusiveMinimum: 0
          maximum: 2147483647
          type: integer
        - items:
            exclusiveMinimum: 0
            maximum: 2147483647
            type: integer
          type: array
        - type: 'null'
        default: null
        description: 'Use only these of each target''s device counts. Omitted: all that the suite can
          use.'
        title: Devices
      only_targets:
        anyOf:
        - type: string
        - items:
            type: string
          type: array
        - type: 'null'
        default: null
        description: 'Run this entry only on these targets. Omitted: all.'
        title: Only Targets
      warmup_steps:
        anyOf:
        - maximum: 2147483647
          minimum: 0
          type: integer
        - type: 'null'
        default: null
        description: 'Untimed steps after the first step, which compiles. Omitted: the suite''s rule.'
        title: Warmup Steps
      steps:
        anyOf:
        - exclusiveMinimum: 0
          maximum: 2147483647
          type: integer
        - type: 'null'
        default: null
        description: 'Timed steps. Omitted: the suite''s rule.'
        title: Steps
      model:
        anyOf:
        - enum:
          - burn
          - links
          - storage
          type: string
        - items:
            enum:
            - burn
            - links
            - storage
            type: string
          type: array
        default:
        - burn
        - links
        - storage
        description: What to test. If you give only `test`, the models that have those parts are used.
        title: Model
      test:
        anyOf:
        - enum:
          - host_to_device
          - device_to_host
          - device_to_device
          - all_reduce
          - node_pair
          - read
          - checkpoint
          - small_files
          type: string
        - items:
            enum:
            - host_to_device
            - device_to_host
            - device_to_device
            - all_reduce
            - node_pair
            - read
            - checkpoint
            - small_files
            type: string
          type: array
        - type: 'null'
        default: null
        description: 'Only these parts. read, checkpoint and small_files belong to storage, and the others
          to

          links. Omitted: all.'
        title: Test
      seconds:
        anyOf:
        - exclusiveMinimum: 0
          maximum: 2147483647
          type: integer
        - type: 'null'
        default: null
        description: 'How long each case is timed for. Omitted: burn 180, links 10, storage 20.'
        title: Seconds
      folder:
        anyOf:
        - maxLength: 4096
          minLength: 1
          type: string
        - items:
            maxLength: 4096
            minLength: 1
            type: string
          type: array
        - type: 'null'
        default: null
        description: 'Where storage is tested. The node expands variables such as `$TMPDIR`. Omitted:
          in

          results/.'
        title: Folder
      data_size:
        anyOf:
        - type: string
        - items:
            type: string
          type: array
        - type: 'null'
        default: null
        description: 'What storage keeps in the folder at a time, for each node, such as 64G. Omitted:
          4G.'
        title: Data Size
      streams:
        anyOf:
        - exclusiveMinimum: 0
          le: 256
          maximum: 2147483647
          type: integer
        - items:
            exclusiveMinimum: 0
            le: 256
            maximum: 2147483647
            type: integer
          type: array
        - type: 'null'
        default: null
        description: 'How many files storage reads or writes at once on each node. Omitted: 16.'
        title: Streams
    required:
    - suite
    title: HealthBenchmark
    type: object
  KerasBenchmark:
    additionalProperties: false
    description: Keras' eight examples, trained by Model.fit. Their own batch sizes are global.
    properties:
      suite:
        const: keras
        title: Suite
        type: string
      framework:
        anyOf:
        - type: string
        - items:
            type: string
          type: array
        - type: 'null'
        default: null
        description: 'tensorflow or pytorch. The cnn, transformer, hardware, health and custom suites
          have both.

          See docs/pytorch.md. Omitted: tensorflow, or pytorch for `llm`.'
        title: Framework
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
        description: 'fp32 turns TF32 off, tf32 allows it, and fp16 and bf16 are mixed precision. See

          docs/method.md#precision.'
        title: Precision
      devices:
        anyOf:
        - exclusiveMinimum: 0
          maximum: 2147483647
          type: integer
        - items:
            exclusiveMinimum: 0
            maximum: 2147483647
            type: integer
          type: array
        - type: 'null'
        default: null
        description: 'Use only these of each target''s device counts. Omitted: all that the suite can
          use.'
        title: Devices
      only_targets:
        anyOf:
        - type: string
        - items:
            type: string
          type: array
        - type: 'null'
        default: null
        description: 'Run this entry only on these targets. Omitted: all.'
        title: Only Targets
      warmup_steps:
        anyOf:
        - maximum: 2147483647
          minimum: 0
          type: integer
        - type: 'null'
        default: null
        description: 'Untimed steps after the first step, which compiles. Omitted: the suite''s rule.'
        title: Warmup Steps
      steps:
        anyOf:
        - exclusiveMinimum: 0
          maximum: 2147483647
          type: integer
        - type: 'null'
        default: null
        description: 'Timed steps. Omitted: the suite''s rule.'
        title: Steps
      batch_size:
        anyOf:
        - exclusiveMinimum: 0
          maximum: 2147483647
          type: integer
        - items:
            exclusiveMinimum: 0
            maximum: 2147483647
            type: integer
          type: array
        - type: 'null'
        default: null
        description: 'For each device (weak scaling). Omitted: the example''s own global batch.'
        title: Batch Size
      global_batch_size:
        anyOf:
        - exclusiveMinimum: 0
          maximum: 2147483647
          type: integer
        - items:
            exclusiveMinimum: 0
            maximum: 2147483647
            type: integer
          type: array
        - type: 'null'
        default: null
        description: Divided among the devices (strong scaling), instead of `batch_size`.
        title: Global Batch Size
      model:
        anyOf:
        - enum:
          - cifar10_cnn
          - mnist_conv
          - mnist_hierarchical_rnn
          - mnist_irnn
          - bidirectional_lstm
          - text_transformer
          - reuters_mlp
          - antirectifier
          type: string
        - items:
            enum:
            - cifar10_cnn
            - mnist_conv
            - mnist_hierarchical_rnn
            - mnist_irnn
            - bidirectional_lstm
            - text_transformer
            - reuters_mlp
            - antirectifier
            type: string
          type: array
        default:
        - cifar10_cnn
        - mnist_conv
        - mnist_hierarchical_rnn
        - mnist_irnn
        - bidirectional_lstm
        - text_transformer
        - reuters_mlp
        - antirectifier
        description: The example.
        title: Model
      mode:
        anyOf:
        - const: training
          type: string
        - items:
            const: training
            type: string
          type: array
        default:
        - training
        description: This suite only trains.
        title: Mode
      data:
        anyOf:
        - enum:
          - synthetic
          - real
          - mnist
          - cifar10
          - imdb
          - reuters
          type: string
        - items:
            enum:
            - synthetic
            - real
            - mnist
            - cifar10
            - imdb
            - reuters
            type: string
          type: array
        default:
        - synthetic
        description: real is each example's own data set. A data set's name picks the examples that use
          it.
        title: Data
      distribution:
        anyOf:
        - enum:
          - 'off'
          - mirrored
          type: string
        - items:
            enum:
            - 'off'
            - mirrored
            type: string
          type: array
        - type: 'null'
        default: null
        description: 'With off, only one device is measured. Omitted: off on one device, and mirrored
          on

          several.'
        title: Distribution
      xla:
        anyOf:
        - type: boolean
        - items:
            type: boolean
          type: array
        default:
        - false
        description: Compile the step with XLA, which Keras does only with distribution off.
        title: Xla
      epochs:
        anyOf:
        - exclusiveMinimum: 0
          maximum: 2147483647
          type: integer
        - type: 'null'
        default: null
        description: 'Timed epochs, instead of `steps`. One more warms up. Omitted: the example''s own.'
        title: Epochs
    required:
    - suite
    title: KerasBenchmark
    type: object
  LlmBenchmark:
    additionalProperties: false
    description: Llama models with random weights, in PyTorch. A batch counts the sequences of one replica.
    properties:
      suite:
        const: llm
        title: Suite
        type: string
      framework:
        anyOf:
        - type: string
        - items:
            type: string
          type: array
        - type: 'null'
        default: null
        description: 'tensorflow or pytorch. The cnn, transformer, hardware, health and custom suites
          have both.

          See docs/pytorch.md. Omitted: tensorflow, or pytorch for `llm`.'
        title: Framework
      precision:
        anyOf:
        - enum:
          - fp32
          - tf32
          - fp16
          - bf16
          - fp8
          type: string
        - items:
            enum:
            - fp32
            - tf32
            - fp16
            - bf16
            - fp8
            type: string
          type: array
        default:
        - bf16
        description: Training keeps its weights in float32. fp8 is for the layers' matrix products.
        title: Precision
      devices:
        anyOf:
        - exclusiveMinimum: 0
          maximum: 2147483647
          type: integer
        - items:
            exclusiveMinimum: 0
            maximum: 2147483647
            type: integer
          type: array
        - type: 'null'
        default: null
        description: 'Use only these of each target''s device counts. Omitted: all that the suite can
          use.'
        title: Devices
      only_targets:
        anyOf:
        - type: string
        - items:
            type: string
          type: array
        - type: 'null'
        default: null
        description: 'Run this entry only on these targets. Omitted: all.'
        title: Only Targets
      warmup_steps:
        anyOf:
        - maximum: 2147483647
          minimum: 0
          type: integer
        - type: 'null'
        default: null
        description: 'Untimed steps after the first step, which compiles. Omitted: the suite''s rule.'
        title: Warmup Steps
      steps:
        anyOf:
        - exclusiveMinimum: 0
          maximum: 2147483647
          type: integer
        - type: 'null'
        default: null
        description: 'Timed steps. Omitted: the suite''s rule.'
        title: Steps
      batch_size:
        anyOf:
        - exclusiveMinimum: 0
          maximum: 2147483647
          type: integer
        - const: max
          type: string
        - items:
            anyOf:
            - exclusiveMinimum: 0
              maximum: 2147483647
              type: integer
            - const: max
              type: string
          type: array
        - type: 'null'
        default: null
        description: 'The sequences of one replica, or max: the largest that fits. Omitted: 1.'
        title: Batch Size
      global_batch_size:
        anyOf:
        - exclusiveMinimum: 0
          maximum: 2147483647
          type: integer
        - items:
            exclusiveMinimum: 0
            maximum: 2147483647
            type: integer
          type: array
        - type: 'null'
        default: null
        description: Divided among the devices (strong scaling), instead of `batch_size`.
        title: Global Batch Size
      model:
        anyOf:
        - maxLength: 4096
          minLength: 1
          type: string
        - items:
            maxLength: 4096
            minLength: 1
            type: string
          type: array
        default:
        - llama_1b
        description: 'llama_tiny, llama_1b, llama_3b, llama_8b, llama_70b, or the path of a Hugging Face

          config.json or of its folder.'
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
        description: 'Inference generates text for a fixed batch: prefill, and then decoding.'
        title: Mode
      tensor_parallel:
        anyOf:
        - exclusiveMinimum: 0
          maximum: 1024
          type: integer
        - items:
            exclusiveMinimum: 0
            maximum: 1024
            type: integer
          type: array
        default:
        - 1
        description: 'How many devices of one node split each layer, and so make one replica. It must
          divide the KV

          heads, the feed-forward width and the devices of a node.'
        title: Tensor Parallel
      compile:
        anyOf:
        - type: boolean
        - items:
            type: boolean
          type: array
        - type: 'null'
        default: null
        description: 'Use `torch.compile`. The nodes need a compiler. See docs/pytorch.md#compile-true.
          Omitted:

          true for decoding, false for training.'
        title: Compile
      sequence_length:
        anyOf:
        - exclusiveMinimum: 0
          maximum: 2147483647
          type: integer
        - items:
            exclusiveMinimum: 0
            maximum: 2147483647
            type: integer
          type: array
        - type: 'null'
        default: null
        description: 'Tokens in a training sequence. Omitted: 4096, or 128 for llama_tiny.'
        title: Sequence Length
      sharding:
        anyOf:
        - enum:
          - none
          - node
          - full
          type: string
        - type: boolean
        - type: 'null'
        - items:
            anyOf:
            - enum:
              - none
              - node
              - full
              type: string
            - type: boolean
            - type: 'null'
          type: array
        default:
        - full
        description: 'In training, split weights, gradients and optimizer state over all devices (full),
          over the

          devices of a node, or not at all.'
        title: Sharding
      activation_checkpointing:
        anyOf:
        - enum:
          - none
          - selective
          - full
          type: string
        - type: boolean
        - type: 'null'
        - items:
            anyOf:
            - enum:
              - none
              - selective
              - full
              type: string
            - type: boolean
            - type: 'null'
          type: array
        default:
        - none
        description: In training, save memory by computing part of each layer again (selective), or all
          of it.
        title: Activation Checkpointing
      gradient_accumulation:
        anyOf:
        - exclusiveMinimum: 0
          maximum: 2147483647
          type: integer
        - items:
            exclusiveMinimum: 0
            maximum: 2147483647
            type: integer
          type: array
        default:
        - 1
        description: In training, how many batches each replica takes for one update.
        title: Gradient Accumulation
      prompt_tokens:
        anyOf:
        - exclusiveMinimum: 0
          maximum: 2147483647
          type: integer
        - items:
            exclusiveMinimum: 0
            maximum: 2147483647
            type: integer
          type: array
        - type: 'null'
        default: null
        description: 'In inference, the tokens in each prompt. Omitted: 1024, or 32 for llama_tiny.'
        title: Prompt Tokens
      output_tokens:
        anyOf:
        - exclusiveMinimum: 0
          maximum: 2147483647
          type: integer
        - items:
            exclusiveMinimum: 0
            maximum: 2147483647
            type: integer
          type: array
        - type: 'null'
        default: null
        description: 'In inference, the tokens generated for each prompt; at least 2. Omitted: 128, or
          16 for

          llama_tiny.'
        title: Output Tokens
      seed:
        default: 1234
        description: Seeds the weights and the tokens.
        maximum: 2147483647
        minimum: 0
        title: Seed
        type: integer
    required:
    - suite
    title: LlmBenchmark
    type: object
  MetricKeys:
    additionalProperties: false
    description: One figure that the program prints.
    properties:
      name:
        description: Its name in the tables.
        title: Name
        type: string
      pattern:
        description: A regular expression for a line of the output, with one group around the number.
        maxLength: 100000
        title: Pattern
        type: string
      unit:
        description: Such as samples/s or ms.
        maxLength: 40
        title: Unit
        type: string
      better:
        anyOf:
        - enum:
          - higher
          - lower
          type: string
        - type: 'null'
        default: null
        description: Needed unless the unit is plainly a time (lower) or a rate (higher).
        title: Better
      match:
        anyOf:
        - enum:
          - last
          - first
          - mean
          - median
          - min
          - max
          - sum
          type: string
        - type: 'null'
        default: null
        description: 'Which of a process''s matches counts. Omitted: the last.'
        title: Match
      combine:
        anyOf:
        - enum:
          - sum
          - mean
          - min
          - max
          type: string
        - type: 'null'
        default: null
        description: 'How the values of several processes become one. Omitted: they must be equal.'
        title: Combine
    required:
    - name
    - pattern
    - unit
    title: MetricKeys
    type: object
  RnnBenchmark:
    additionalProperties: false
    description: Recurrent layers, fused and unfused, and language models that show that both converge.
    properties:
      suite:
        const: rnn
        title: Suite
        type: string
      framework:
        anyOf:
        - type: string
        - items:
            type: string
          type: array
        - type: 'null'
        default: null
        description: 'tensorflow or pytorch. The cnn, transformer, hardware, health and custom suites
          have both.

          See docs/pytorch.md. Omitted: tensorflow, or pytorch for `llm`.'
        title: Framework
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
        description: 'fp32 turns TF32 off, tf32 allows it, and fp16 and bf16 are mixed precision. See

          docs/method.md#precision.'
        title: Precision
      devices:
        anyOf:
        - exclusiveMinimum: 0
          maximum: 2147483647
          type: integer
        - items:
            exclusiveMinimum: 0
            maximum: 2147483647
            type: integer
          type: array
        - type: 'null'
        default: null
        description: 'Use only these of each target''s device counts. Omitted: all that the suite can
          use.'
        title: Devices
      only_targets:
        anyOf:
        - type: string
        - items:
            type: string
          type: array
        - type: 'null'
        default: null
        description: 'Run this entry only on these targets. Omitted: all.'
        title: Only Targets
      warmup_steps:
        anyOf:
        - maximum: 2147483647
          minimum: 0
          type: integer
        - type: 'null'
        default: null
        description: 'Untimed steps after the first step, which compiles. Omitted: the suite''s rule.'
        title: Warmup Steps
      steps:
        anyOf:
        - exclusiveMinimum: 0
          maximum: 2147483647
          type: integer
        - type: 'null'
        default: null
        description: 'Timed steps. Omitted: the suite''s rule.'
        title: Steps
      model:
        anyOf:
        - enum:
          - lstm
          - gru
          - rnn_tanh
          - rnn_relu
          - lstm_lm
          - gru_lm
          type: string
        - items:
            enum:
            - lstm
            - gru
            - rnn_tanh
            - rnn_relu
            - lstm_lm
            - gru_lm
            type: string
          type: array
        default:
        - lstm
        - gru
        - rnn_tanh
        - rnn_relu
        description: The cell, or a language model of it.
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
        - type: 'null'
        default: null
        description: 'Training is the forward and backward pass. Omitted: both, but only inference for
          the

          `latency` grid.'
        title: Mode
      shape:
        anyOf:
        - type: string
        - items:
            type: string
          type: array
        - type: 'null'
        default: null
        description: 'Batch x steps x input x hidden, or a grid: throughput, latency, deepspeech2. Omitted:
          all

          three grids, or 32x35x800x800 for a language model.'
        title: Shape
      layers:
        anyOf:
        - exclusiveMinimum: 0
          maximum: 10000
          type: integer
        - items:
            exclusiveMinimum: 0
            maximum: 10000
            type: integer
          type: array
        - type: 'null'
        default: null
        description: 'Giving this or `bidirectional` replaces both stacks of deepspeech2. Omitted: 1;
          in

          deepspeech2, also 5 bidirectional ones; in a language model, 3.'
        title: Layers
      bidirectional:
        anyOf:
        - type: boolean
        - items:
            type: boolean
          type: array
        - type: 'null'
        default: null
        description: Give each layer a twin that runs backwards.
        title: Bidirectional
      dropout:
        anyOf:
        - exclusiveMaximum: 1
          minimum: 0
          type: number
        - items:
            exclusiveMaximum: 1
            minimum: 0
            type: number
          type: array
        - type: 'null'
        default: null
        description: 'Between layers, in training. Omitted: 0, or 0.5 in a language model.'
        title: Dropout
      fused:
        anyOf:
        - type: boolean
        - items:
            type: boolean
          type: array
        default:
        - true
        - false
        description: The device's fastest kernel, or a plain loop over the cell.
        title: Fused
      data:
        anyOf:
        - type: string
        - items:
            type: string
          type: array
        default:
        - synthetic
        description: 'A language model''s text: synthetic, or a name under `datasets`.'
        title: Data
      epochs:
        anyOf:
        - exclusiveMinimum: 0
          maximum: 2147483647
          type: integer
        - type: 'null'
        default: null
        description: 'A language model''s passes over its text. Omitted: 20.'
        title: Epochs
      learning_rate:
        anyOf:
        - exclusiveMinimum: 0
          maximum: 1000000000000000
          type: number
        - type: 'null'
        default: null
        description: 'A language model''s rate, for Adam. Omitted: 0.001.'
        title: Learning Rate
    required:
    - suite
    title: RnnBenchmark
    type: object
  TargetConfig:
    additionalProperties: false
    description: 'Where to measure: one GPU type in one SLURM partition, or this machine.'
    properties:
      devices_per_node:
        anyOf:
        - exclusiveMinimum: 0
          maximum: 1024
          type: integer
        - items:
            exclusiveMinimum: 0
            maximum: 1024
            type: integer
          type: array
        - type: 'null'
        default: null
        description: 'The device counts to measure. Omitted: 1 on SLURM. On this machine, 1, 2, 4... GPUs,
          or 1 and

          2 CPU devices.'
        title: Devices Per Node
      cpus_per_device:
        anyOf:
        - exclusiveMinimum: 0
          maximum: 100000
          type: integer
        - type: 'null'
        default: null
        description: 'With real images, allow 8 or more for a fast GPU, or decoding limits its speed.
          Omitted: on

          SLURM, 4 for a GPU and 1 for a CPU device. On this machine, all CPUs.'
        title: Cpus Per Device
      mem_per_device:
        anyOf:
        - type: string
        - type: integer
        - type: 'null'
        default: null
        description: 'Host memory, such as 64G. For a site that refuses memory options, write `site`:
          jobs and

          conversions then send none. Omitted: 16000M.'
        title: Mem Per Device
      device_memory:
        anyOf:
        - type: string
        - type: integer
        - type: 'null'
        default: null
        description: 'The memory of each GPU, such as 80G. `llm` cases that cannot fit are not queued.
          See

          docs/llm.md#memory. Omitted: from this machine''s GPUs, earlier records or the GPU''s name.'
        title: Device Memory
      time_limit:
        anyOf:
        - type: string
        - type: integer
        - type: 'null'
        default: null
        description: 'For each job, as sbatch takes it, or as 2h. See docs/configuration.md#time-limits.
          Omitted:

          on SLURM, enough for the job''s cases. On this machine, none.'
        title: Time Limit
      account:
        anyOf:
        - maxLength: 500
          type: string
        - type: 'null'
        default: null
        description: For `sbatch --account`.
        title: Account
      qos:
        anyOf:
        - maxLength: 500
          type: string
        - type: 'null'
        default: null
        description: For `sbatch --qos`.
        title: Qos
      constraint:
        anyOf:
        - maxLength: 500
          type: string
        - type: 'null'
        default: null
        description: For `sbatch --constraint`.
        title: Constraint
      reservation:
        anyOf:
        - maxLength: 500
          type: string
        - type: 'null'
        default: null
        description: For `sbatch --reservation`.
        title: Reservation
      cluster:
        anyOf:
        - maxLength: 500
          type: string
        - type: 'null'
        default: null
        description: 'For `--clusters`. All targets of a run must have the same one; `gresbench report`
          joins runs.

          Omitted: the local one.'
        title: Cluster
      gpus_by_node:
        anyOf:
        - type: boolean
        - type: 'null'
        default: null
        description: 'Ask for whole nodes and use their first GPUs, at a site that has no GRES for GPUs.
          See

          docs/sites.md#gpus-without-gres.'
        title: Gpus By Node
      one_switch:
        anyOf:
        - type: boolean
        - type: 'null'
        default: null
        description: Keep the nodes of a job under one leaf switch.
        title: One Switch
      nodes:
        anyOf:
        - exclusiveMinimum: 0
          maximum: 100000
          type: integer
        - items:
            exclusiveMinimum: 0
            maximum: 100000
            type: integer
          type: array
        - type: 'null'
        default: null
        description: 'The node counts to measure. Several nodes use the largest device count. Omitted:
          1.'
        title: Nodes
      exclusive:
        anyOf:
        - type: boolean
        - type: 'null'
        default: null
        description: Ask for whole nodes, so that no other user's job runs beside ours.
        title: Exclusive
      share_nodes:
        anyOf:
        - type: boolean
        - type: 'null'
        default: null
        description: Let gresbench's timed jobs run side by side on a node.
        title: Share Nodes
      each_node:
        anyOf:
        - type: boolean
        - type: 'null'
        default: null
        description: Run every one-node case on every node. See docs/scheduling.md#placement.
        title: Each Node
      each_device:
        anyOf:
        - type: boolean
        - type: 'null'
        default: null
        description: Also run every one-device case on every device of every node.
        title: Each Device
      max_wait:
        anyOf:
        - type: string
        - type: integer
        - type: 'null'
        default: null
        description: 'Give up on a job that has been queued for this long. Omitted: 7 days.'
        title: Max Wait
      cost_per_device_hour:
        anyOf:
        - maximum: 1000000000000000
          minimum: 0
          type: number
        - type: 'null'
        default: null
        description: 'The price of one device for one hour, in `cost_unit`. `gresbench plan` and the report
          use

          it.'
        title: Cost Per Device Hour
      modules:
        anyOf:
        - maxLength: 500
          type: string
        - items:
            maxLength: 500
            type: string
          type: array
        - type: 'null'
        default: null
        description: Environment modules to load on the node, in order. See docs/environments.md.
        title: Modules
      python:
        anyOf:
        - maxLength: 4096
          minLength: 1
          type: string
        - type: 'null'
        default: null
        description: 'The Python that measures, with a framework of its own. Omitted: Snakemake''s, or
          the one

          that `gresbench install` builds.'
        title: Python
      container:
        anyOf:
        - maxLength: 4096
          minLength: 1
          type: string
        - type: 'null'
        default: null
        description: An Apptainer image to measure in.
        title: Container
      stage_to:
        anyOf:
        - maxLength: 4096
          minLength: 1
          type: string
        - type: 'null'
        default: null
        description: 'Copy the shards to this folder on the node first, such as `$TMPDIR`. See

          docs/data.md#staging-to-a-nodes-disk.'
        title: Stage To
      frameworks:
        anyOf:
        - additionalProperties:
            $ref: '#/$defs/FrameworkConfig'
          propertyNames:
            enum:
            - tensorflow
            - pytorch
          type: object
        - type: 'null'
        default: null
        description: 'Keys for one framework only, such as `{pytorch: {build: cu130}}`.'
        title: Frameworks
      partition:
        anyOf:
        - maxLength: 500
          type: string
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
        description: 'With cpu, each replica runs on CPU cores of its own. Omitted: gpu, or cpu on this
          machine if

          it has no GPU.'
        title: Device Kind
      gpu_type:
        anyOf:
        - maxLength: 500
          type: string
        - type: 'null'
        default: null
        description: 'The GRES type, such as A100 in `gpu:A100:4`. Omitted: any.'
        title: Gpu Type
      nodelist:
        anyOf:
        - type: string
        - items:
            type: string
          type: array
        - type: 'null'
        default: null
        description: 'Use only these nodes, such as `gpu[01-04]`. Omitted: the whole partition.'
        title: Nodelist
    title: TargetConfig
    type: object
  TargetDefaults:
    additionalProperties: false
    description: The keys of a target that can be given once for all that have a partition.
    properties:
      devices_per_node:
        anyOf:
        - exclusiveMinimum: 0
          maximum: 1024
          type: integer
        - items:
            exclusiveMinimum: 0
            maximum: 1024
            type: integer
          type: array
        - type: 'null'
        default: null
        description: 'The device counts to measure. Omitted: 1 on SLURM. On this machine, 1, 2, 4... GPUs,
          or 1 and

          2 CPU devices.'
        title: Devices Per Node
      cpus_per_device:
        anyOf:
        - exclusiveMinimum: 0
          maximum: 100000
          type: integer
        - type: 'null'
        default: null
        description: 'With real images, allow 8 or more for a fast GPU, or decoding limits its speed.
          Omitted: on

          SLURM, 4 for a GPU and 1 for a CPU device. On this machine, all CPUs.'
        title: Cpus Per Device
      mem_per_device:
        anyOf:
        - type: string
        - type: integer
        - type: 'null'
        default: null
        description: 'Host memory, such as 64G. For a site that refuses memory options, write `site`:
          jobs and

          conversions then send none. Omitted: 16000M.'
        title: Mem Per Device
      device_memory:
        anyOf:
        - type: string
        - type: integer
        - type: 'null'
        default: null
        description: 'The memory of each GPU, such as 80G. `llm` cases that cannot fit are not queued.
          See

          docs/llm.md#memory. Omitted: from this machine''s GPUs, earlier records or the GPU''s name.'
        title: Device Memory
      time_limit:
        anyOf:
        - type: string
        - type: integer
        - type: 'null'
        default: null
        description: 'For each job, as sbatch takes it, or as 2h. See docs/configuration.md#time-limits.
          Omitted:

          on SLURM, enough for the job''s cases. On this machine, none.'
        title: Time Limit
      account:
        anyOf:
        - maxLength: 500
          type: string
        - type: 'null'
        default: null
        description: For `sbatch --account`.
        title: Account
      qos:
        anyOf:
        - maxLength: 500
          type: string
        - type: 'null'
        default: null
        description: For `sbatch --qos`.
        title: Qos
      constraint:
        anyOf:
        - maxLength: 500
          type: string
        - type: 'null'
        default: null
        description: For `sbatch --constraint`.
        title: Constraint
      reservation:
        anyOf:
        - maxLength: 500
          type: string
        - type: 'null'
        default: null
        description: For `sbatch --reservation`.
        title: Reservation
      cluster:
        anyOf:
        - maxLength: 500
          type: string
        - type: 'null'
        default: null
        description: 'For `--clusters`. All targets of a run must have the same one; `gresbench report`
          joins runs.

          Omitted: the local one.'
        title: Cluster
      gpus_by_node:
        anyOf:
        - type: boolean
        - type: 'null'
        default: null
        description: 'Ask for whole nodes and use their first GPUs, at a site that has no GRES for GPUs.
          See

          docs/sites.md#gpus-without-gres.'
        title: Gpus By Node
      one_switch:
        anyOf:
        - type: boolean
        - type: 'null'
        default: null
        description: Keep the nodes of a job under one leaf switch.
        title: One Switch
      nodes:
        anyOf:
        - exclusiveMinimum: 0
          maximum: 100000
          type: integer
        - items:
            exclusiveMinimum: 0
            maximum: 100000
            type: integer
          type: array
        - type: 'null'
        default: null
        description: 'The node counts to measure. Several nodes use the largest device count. Omitted:
          1.'
        title: Nodes
      exclusive:
        anyOf:
        - type: boolean
        - type: 'null'
        default: null
        description: Ask for whole nodes, so that no other user's job runs beside ours.
        title: Exclusive
      share_nodes:
        anyOf:
        - type: boolean
        - type: 'null'
        default: null
        description: Let gresbench's timed jobs run side by side on a node.
        title: Share Nodes
      each_node:
        anyOf:
        - type: boolean
        - type: 'null'
        default: null
        description: Run every one-node case on every node. See docs/scheduling.md#placement.
        title: Each Node
      each_device:
        anyOf:
        - type: boolean
        - type: 'null'
        default: null
        description: Also run every one-device case on every device of every node.
        title: Each Device
      max_wait:
        anyOf:
        - type: string
        - type: integer
        - type: 'null'
        default: null
        description: 'Give up on a job that has been queued for this long. Omitted: 7 days.'
        title: Max Wait
      cost_per_device_hour:
        anyOf:
        - maximum: 1000000000000000
          minimum: 0
          type: number
        - type: 'null'
        default: null
        description: 'The price of one device for one hour, in `cost_unit`. `gresbench plan` and the report
          use

          it.'
        title: Cost Per Device Hour
      modules:
        anyOf:
        - maxLength: 500
          type: string
        - items:
            maxLength: 500
            type: string
          type: array
        - type: 'null'
        default: null
        description: Environment modules to load on the node, in order. See docs/environments.md.
        title: Modules
      python:
        anyOf:
        - maxLength: 4096
          minLength: 1
          type: string
        - type: 'null'
        default: null
        description: 'The Python that measures, with a framework of its own. Omitted: Snakemake''s, or
          the one

          that `gresbench install` builds.'
        title: Python
      container:
        anyOf:
        - maxLength: 4096
          minLength: 1
          type: string
        - type: 'null'
        default: null
        description: An Apptainer image to measure in.
        title: Container
      stage_to:
        anyOf:
        - maxLength: 4096
          minLength: 1
          type: string
        - type: 'null'
        default: null
        description: 'Copy the shards to this folder on the node first, such as `$TMPDIR`. See

          docs/data.md#staging-to-a-nodes-disk.'
        title: Stage To
      frameworks:
        anyOf:
        - additionalProperties:
            $ref: '#/$defs/FrameworkConfig'
          propertyNames:
            enum:
            - tensorflow
            - pytorch
          type: object
        - type: 'null'
        default: null
        description: 'Keys for one framework only, such as `{pytorch: {build: cu130}}`.'
        title: Frameworks
    title: TargetDefaults
    type: object
  TransformerBenchmark:
    additionalProperties: false
    description: GPT-2, BERT and ViT on the tuned step. A batch counts sequences, or images.
    properties:
      suite:
        const: transformer
        title: Suite
        type: string
      framework:
        anyOf:
        - type: string
        - items:
            type: string
          type: array
        - type: 'null'
        default: null
        description: 'tensorflow or pytorch. The cnn, transformer, hardware, health and custom suites
          have both.

          See docs/pytorch.md. Omitted: tensorflow, or pytorch for `llm`.'
        title: Framework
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
        description: 'fp32 turns TF32 off, tf32 allows it, and fp16 and bf16 are mixed precision. See

          docs/method.md#precision.'
        title: Precision
      devices:
        anyOf:
        - exclusiveMinimum: 0
          maximum: 2147483647
          type: integer
        - items:
            exclusiveMinimum: 0
            maximum: 2147483647
            type: integer
          type: array
        - type: 'null'
        default: null
        description: 'Use only these of each target''s device counts. Omitted: all that the suite can
          use.'
        title: Devices
      only_targets:
        anyOf:
        - type: string
        - items:
            type: string
          type: array
        - type: 'null'
        default: null
        description: 'Run this entry only on these targets. Omitted: all.'
        title: Only Targets
      warmup_steps:
        anyOf:
        - maximum: 2147483647
          minimum: 0
          type: integer
        - type: 'null'
        default: null
        description: 'Untimed steps after the first step, which compiles. Omitted: the suite''s rule.'
        title: Warmup Steps
      steps:
        anyOf:
        - exclusiveMinimum: 0
          maximum: 2147483647
          type: integer
        - type: 'null'
        default: null
        description: 'Timed steps. Omitted: the suite''s rule.'
        title: Steps
      batch_size:
        anyOf:
        - exclusiveMinimum: 0
          maximum: 2147483647
          type: integer
        - const: max
          type: string
        - items:
            anyOf:
            - exclusiveMinimum: 0
              maximum: 2147483647
              type: integer
            - const: max
              type: string
          type: array
        - type: 'null'
        default: null
        description: 'For each device (weak scaling), or max: the largest that fits. See

          docs/method.md#the-largest-batch. Omitted: the model''s.'
        title: Batch Size
      global_batch_size:
        anyOf:
        - exclusiveMinimum: 0
          maximum: 2147483647
          type: integer
        - items:
            exclusiveMinimum: 0
            maximum: 2147483647
            type: integer
          type: array
        - type: 'null'
        default: null
        description: Divided among the devices (strong scaling), instead of `batch_size`.
        title: Global Batch Size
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
        description: 'Weights on every device, one master copy, or devices that exchange nothing. See

          docs/method.md#several-devices.'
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
        - maximum: 2147483647
          minimum: 0
          type: integer
        - items:
            maximum: 2147483647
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
      compile:
        anyOf:
        - type: boolean
        - items:
            type: boolean
          type: array
        default:
        - false
        description: 'In PyTorch, compile the forward and backward pass with `torch.compile`. See

          docs/pytorch.md#compile-true.'
        title: Compile
      learning_rate:
        anyOf:
        - exclusiveMinimum: 0
          maximum: 1000000000000000
          type: number
        - type: 'null'
        default: null
        description: 'A constant rate. Omitted: the model''s schedule.'
        title: Learning Rate
      loss_scale:
        anyOf:
        - exclusiveMinimum: 0
          maximum: 1000000000000000
          type: number
        - type: 'null'
        default: null
        description: 'A fixed loss scale for fp16. Omitted: dynamic; steps that overflow are skipped.'
        title: Loss Scale
      seed:
        default: 1234
        description: Seeds the weights and the order of the input.
        maximum: 2147483647
        minimum: 0
        title: Seed
        type: integer
      model:
        anyOf:
        - enum:
          - gpt2_tiny
          - gpt2_124m
          - gpt2_355m
          - bert_base
          - vit_b16
          type: string
        - items:
            enum:
            - gpt2_tiny
            - gpt2_124m
            - gpt2_355m
            - bert_base
            - vit_b16
            type: string
          type: array
        default:
        - gpt2_124m
        - gpt2_355m
        - bert_base
        - vit_b16
        description: The network.
        title: Model
      xla:
        anyOf:
        - type: boolean
        - items:
            type: boolean
          type: array
        default:
        - true
        description: 'In TensorFlow, compile the whole pass with XLA. If false, only attention may be
          compiled. See

          docs/transformer.md#attention.'
        title: Xla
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
        - adam
        description: The update rule.
        title: Optimizer
    required:
    - suite
    title: TransformerBenchmark
    type: object
additionalProperties: false
description: The configuration of gresbench.
properties:
  name:
    default: default
    description: 'The run''s folder is `results/<name>/`. `{date}` becomes the day on which you start
      it:

      `health-{date}` gives `health-2027-01-31`. See docs/running.md#measure-again.'
    title: Name
    type: string
  repeats:
    default: 3
    description: Jobs for each case. Fewer than 3 give no interval. The preset `weekly` has 1.
    exclusiveMinimum: 0
    maximum: 10000
    title: Repeats
    type: integer
  deadline:
    anyOf:
    - type: string
    - type: integer
    - type: 'null'
    default: null
    description: 'Cancel every SLURM job that has not started this long after you started the run, such
      as 4h.

      Running jobs finish, and the report is written. Omitted: none, or the preset''s.'
    title: Deadline
  data_dir:
    default: data
    description: Where downloads and converted data go. The compute nodes must see it.
    maxLength: 4096
    minLength: 1
    title: Data Dir
    type: string
  only:
    anyOf:
    - maxLength: 100000
      type: string
    - type: 'null'
    default: null
    description: Keep only the cases whose name contains a match. See docs/results.md#case-names.
    title: Only
  targets:
    anyOf:
    - additionalProperties:
        $ref: '#/$defs/TargetConfig'
      type: object
    - type: 'null'
    default: null
    description: 'Where to measure, by names of your choice. Omitted: the site profile''s; else on SLURM
      every

      GPU type that sinfo lists; else this machine.'
    title: Targets
  target_defaults:
    anyOf:
    - $ref: '#/$defs/TargetDefaults'
    - type: 'null'
    default: null
    description: 'Keys for every target that has a partition, such as `account`. They override a site''s
      profile

      and discovered targets, but not the targets that you write.'
  only_targets:
    anyOf:
    - type: string
    - items:
        type: string
      type: array
    - type: 'null'
    default: null
    description: Keep only these targets.
    title: Only Targets
  reference_target:
    anyOf:
    - type: string
    - type: 'null'
    default: null
    description: 'Ratios are against this target. Omitted: the first that has a figure.'
    title: Reference Target
  margin:
    anyOf:
    - type: string
    - type: number
    - type: 'null'
    default: null
    description: 'A smaller difference counts as equivalent. Write 0.05 or 5%. Omitted: 0.05.'
    title: Margin
  same_hosts_as:
    anyOf:
    - maxLength: 4096
      minLength: 1
      type: string
    - type: 'null'
    default: null
    description: 'An earlier run''s folder. Each job runs on the same nodes as it did there. See

      docs/rerunning.md#the-same-nodes-after-a-change.'
    title: Same Hosts As
  rerun_of:
    anyOf:
    - maxLength: 4096
      minLength: 1
      type: string
    - type: 'null'
    default: null
    description: The file that `gresbench init --from` wrote. The plan lists what differs from that run.
    title: Rerun Of
  published:
    anyOf:
    - maxLength: 4096
      minLength: 1
      type: string
    - type: 'null'
    default: null
    description: 'A CSV file of your own reference results, which the report shows beside the run''s.
      See

      docs/normal.md#add-your-own-results.'
    title: Published
  cost_unit:
    anyOf:
    - maxLength: 4096
      minLength: 1
      type: string
    - type: 'null'
    default: null
    description: The unit of `cost_per_device_hour`, such as SU.
    title: Cost Unit
  conversion:
    anyOf:
    - $ref: '#/$defs/ConversionConfig'
    - type: 'null'
    default: null
    description: Where SLURM converts data.
  datasets:
    anyOf:
    - additionalProperties:
        $ref: '#/$defs/DatasetConfig'
      type: object
    - type: 'null'
    default: null
    description: Sources of data, by the name that `data` uses.
    title: Datasets
  benchmarks:
    anyOf:
    - enum:
      - quick
      - standard
      - llm
      - acceptance
      - weekly
      - isc18
      - full
      type: string
    - items:
        oneOf:
        - $ref: '#/$defs/CnnBenchmark'
        - $ref: '#/$defs/KerasBenchmark'
        - $ref: '#/$defs/RnnBenchmark'
        - $ref: '#/$defs/AiBenchmark'
        - $ref: '#/$defs/CustomBenchmark'
        - $ref: '#/$defs/TransformerBenchmark'
        - $ref: '#/$defs/LlmBenchmark'
        - $ref: '#/$defs/CommandBenchmark'
        - $ref: '#/$defs/HardwareBenchmark'
        - $ref: '#/$defs/HealthBenchmark'
      type: array
    description: 'A list, or a preset: quick, standard, llm, acceptance, weekly, isc18, full. Omitted:

      quick.'
    title: Benchmarks
title: Config
type: object
