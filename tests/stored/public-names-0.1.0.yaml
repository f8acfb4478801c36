# What release 0.1.0 offered. Never remove a name.
python:
  gresbench: [AIBenchmark, __version__, AIBenchmark.run, AIBenchmark.run_inference, AIBenchmark.run_training]
  gresbench.aibenchmark: [AIBenchmark, Result, Results]
  gresbench.bundle: [WORKFLOW]
  gresbench.cli: [main]
  gresbench.snake.invocation: [begin]
  gresbench.snake.wiring: [Wiring]
programs: [gresbench, gresbench.measure, gresbench.steps, gresbench.data.stage]
commands:
  init: [--from]
  discover: [--sinfo]
  plan: []
  run: []
  convert: [--workers]
  tf-cnn: [--model, --batch_size, --device, --num_gpus, --num_batches, --num_epochs, --num_warmup_batches,
    --display_every, --forward_only, --eval, --print_training_accuracy, --data_dir, --data_name, --distortions,
    --data_format, --use_fp16, --fp16_loss_scale, --fp16_enable_auto_loss_scale, --xla, --xla_compile,
    --optimizer, --init_learning_rate, --weight_decay, --variable_update, --all_reduce_spec, --gradient_repacking,
    --local_parameter_device, --train_dir, --tf_random_seed]
  report: [--tables-only, --output, --public, --reference, --margin]
  import: [--into, --target, --precision, --path-pattern]
  compare: [--map, --margin, --json]
  accept: [--baseline, --margin, --json]
config:
  Config: [name, repeats, data_dir, only, targets, target_defaults, only_targets, reference_target,
    margin, same_hosts_as, rerun_of, cost_unit, conversion, datasets, benchmarks]
  AiBenchmark: [suite, precision, devices, warmup_steps, steps, model, mode, test, batch_size]
  CnnBenchmark: [suite, precision, devices, warmup_steps, steps, batch_size, global_batch_size, mode,
    data, variable_update, all_reduce, gradient_repacking, local_parameter_device, learning_rate,
    loss_scale, seed, model, xla, data_format, optimizer, weight_decay, distortions, accuracy, epochs,
    train_dir]
  ConversionConfig: [partition, account, qos, cpus, gpus, time_limit]
  CustomBenchmark: [suite, precision, devices, warmup_steps, steps, batch_size, global_batch_size,
    model, mode, xla]
  DatasetConfig: [source, checksums]
  HardwareBenchmark: [suite, precision, devices, warmup_steps, steps, model, size, data]
  KerasBenchmark: [suite, precision, devices, warmup_steps, steps, batch_size, global_batch_size,
    model, mode, data, distribution, xla, epochs]
  RnnBenchmark: [suite, precision, devices, warmup_steps, steps, model, mode, shape, layers, bidirectional,
    dropout, fused, data, epochs, learning_rate]
  TargetConfig: [devices_per_node, cpus_per_device, mem_per_device, time_limit, account, qos, constraint,
    reservation, nodes, exclusive, share_nodes, each_node, each_device, max_wait, cost_per_device_hour,
    modules, python, container, stage_to, partition, device_kind, gpu_type, nodelist]
  TargetDefaults: [devices_per_node, cpus_per_device, mem_per_device, time_limit, account, qos, constraint,
    reservation, nodes, exclusive, share_nodes, each_node, each_device, max_wait, cost_per_device_hour,
    modules, python, container, stage_to]
  TransformerBenchmark: [suite, precision, devices, warmup_steps, steps, batch_size, global_batch_size,
    mode, data, variable_update, all_reduce, gradient_repacking, local_parameter_device, learning_rate,
    loss_scale, seed, model, xla, optimizer]
tables:
  measurements: [run, target, case, case_id, environment_id, suite, model, mode, framework, precision,
    data, batch_size, global_batch_size, devices, nodes, device_kind, device_name, host, repeat, attempts,
    status, throughput, unit, latency_ms, tool, imported_from, series, scaling, computed_precision,
    data_kind, data_fingerprint, data_images, steps, compile_seconds, warmup_seconds, elapsed_seconds,
    loss, top_1_accuracy, top_5_accuracy, preset, started, notes, message, log, latency_p50_ms, latency_p95_ms,
    latency_p99_ms, strategy, wall_seconds, epoch_seconds, epoch_examples, test_accuracy, sequence_length,
    input_size, hidden_size, layers, bidirectional, dropout, fused, kernel, test, on_node, on_device,
    host_list, slurm_job_id, queue_wait_seconds, shared_node, transport, driver, gpu_uuids, utilisation,
    peak_memory_bytes, energy_joules, throttle_reasons, steady, drift, joules_per_sample, cost_per_device_hour,
    cost_unit, import_id, flops_per_sample, parameters, cpus, largest_batch, size_bytes, job_seconds,
    measuring_share, exchange]
  summary: [run, target, case, case_id, environment_id, suite, model, mode, framework, precision,
    data, batch_size, global_batch_size, devices, nodes, device_kind, device_name, throughput, ci_low,
    ci_high, unit, repeats, hosts, latency_ms, tool, series, scaling, data_kind, data_fingerprint,
    data_images, preset, notes, latency_p50_ms, latency_p95_ms, latency_p99_ms, cost_per_million,
    cost_unit, joules_per_sample, gflops_per_device, ceiling_gflops, share_of_ceiling, measuring_share]
  scaling: [run, target, case, case_id, environment_id, suite, model, mode, framework, precision,
    data, batch_size, global_batch_size, devices, nodes, device_kind, device_name, throughput, unit,
    repeats, baseline_devices, speedup, speedup_ci_low, speedup_ci_high, efficiency, efficiency_ci_low,
    efficiency_ci_high, tool, series, scaling, data_kind, data_fingerprint, data_images, preset, notes]
  comparison: [run, target, case, case_id, suite, model, mode, precision, data, reference, ratio,
    ci_low, ci_high, verdict, throughput, reference_throughput, unit, devices, nodes, repeats, device_kind,
    device_name, environment_id, series, tool, data_fingerprint, reference_environment_id, throughput_ci_low,
    throughput_ci_high, batch_size]
  overall: [suite, target, reference, geometric_mean, lowest, highest, workloads, faster, equivalent,
    slower, inconclusive, environment_id]
  precision: [run, target, case, case_id, suite, model, mode, precision, data, reference_precision,
    ratio, ci_low, ci_high, verdict, throughput, reference_throughput, unit, devices, nodes, repeats,
    device_kind, device_name, environment_id, series, tool, data_fingerprint, batch_size, reference_batch_size]
  advice: [series, target, devices, throughput, unit, fastest, runner_up, lead, lead_ci_low, lead_ci_high,
    lead_verdict, cost_per_million, cost_unit, cheapest, joules_per_sample, least_energy, most_devices,
    most_devices_measured, run, suite, device_kind, device_name, environment_id, data_fingerprint,
    tool]
  findings: [kind, target, case, finding, try, suite, tool]
  hardware: [run, target, environment_id, partition, device_kind, device_name, memory_bytes, power_limit_watts,
    driver, cpu_model, libraries, hosts]
  gpus: [run, target, case, case_id, repeat, host, name, uuid, mig, memory_bytes, driver, cuda_driver,
    power_limit_watts, pci_bus_id, pcie_generation, max_pcie_generation, pcie_width, max_pcie_width,
    utilisation, peak_memory_bytes, sm_clock_mhz, min_sm_clock_mhz, memory_clock_mhz, max_temperature_c,
    mean_power_watts, energy_joules, throttle_reasons, samples]
  keras: [model, target, device_kind, device_name, devices, global_batch_size, wall_seconds, epoch_seconds,
    throughput, ci_low, ci_high, unit, repeats, strategy, precision, data, epoch_examples, test_accuracy,
    run, suite, case, case_id, series, environment_id, data_fingerprint, tool]
  rnn: [model, mode, precision, data, batch_size, sequence_length, input_size, hidden_size, layers,
    bidirectional, dropout, fused, kernel, target, device_kind, device_name, throughput, ci_low, ci_high,
    unit, repeats, latency_p50_ms, latency_p95_ms, latency_p99_ms, run, suite, case, case_id, series,
    environment_id, data_fingerprint, tool]
  rnn_ratios: [model, mode, precision, data, batch_size, sequence_length, input_size, hidden_size,
    layers, bidirectional, dropout, comparison, target, kernel, reference, reference_kernel, ratio,
    ci_low, ci_high, throughput, reference_throughput, unit, run, series, device_kind, device_name,
    environment_id, reference_environment_id, data_fingerprint, tool]
  convergence: [run, target, environment_id, device_kind, device_name, host, repeat, case, series,
    model, data, data_fingerprint, fused, kernel, epoch, training_perplexity, held_out_perplexity,
    on_node, on_device]
  ai_benchmark: [run, target, environment_id, device_kind, device_name, host, repeat, case, precision,
    devices, device, test, model, mode, batch_size, iterations, mean_ms, std_ms, reference_ms, speed,
    altered, on_node, on_device, tool]
  scores: [run, target, device_kind, device_name, devices, host, device, inference_score, training_score,
    ai_score, ci_low, ci_high, partial_inference_score, partial_training_score, covers, inference_tests,
    training_tests, repeats, hosts, precision, environment_id, tool]
  ceilings: [run, target, device_kind, device_name, model, precision, data, size_bytes, devices, nodes,
    throughput, ci_low, ci_high, unit, repeats, kernel, transport, suite, case, case_id, environment_id,
    data_fingerprint, tool]
  batches: [run, target, case, suite, model, mode, precision, data, devices, nodes, reference, unit,
    common_batch_size, common_throughput, common_ratio, common_ci_low, common_ci_high, common_verdict,
    best_batch_size, best_throughput, best_ratio, best_ci_low, best_ci_high, best_verdict, largest_batch_size,
    largest_throughput, device_kind, device_name, environment_id, data_fingerprint, tool]
