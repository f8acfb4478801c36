# One training step of every built-in model, to show that each runs here. Its rates mean nothing.
#     gresbench run --configfile examples/every-model.yaml
name: every-model
repeats: 1
benchmarks:
  - &one_step
    model: [trivial, lenet, alexnet, overfeat, vgg11, vgg16, vgg19, googlenet, inception3,
            inception4, resnet50, resnet50_v1.5, resnet50_v2, resnet101, resnet152]
    framework: [tensorflow, pytorch]
    batch_size: 2
    devices: 1
    warmup_steps: 0
    steps: 1
  - <<: *one_step
    suite: transformer
    model: [gpt2_tiny, gpt2_124m, gpt2_355m, bert_base, vit_b16]
    batch_size: 1
  - <<: *one_step
    suite: llm
    model: [llama_tiny, llama_1b, llama_3b, llama_8b, llama_70b]
    framework: pytorch
    batch_size: 1
    sequence_length: 64
  - {suite: keras, devices: 1, warmup_steps: 0, steps: 1}
  - {suite: rnn, shape: 2x8x32x32, mode: training, devices: 1, warmup_steps: 0, steps: 1}
  - {suite: rnn, model: [lstm_lm, gru_lm], shape: 64x50x8x8, epochs: 1, devices: 1}
  - {suite: ai-benchmark, batch_size: 1, devices: 1, steps: 1}
