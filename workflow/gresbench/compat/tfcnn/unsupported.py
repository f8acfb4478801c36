"""The rest of tf_cnn_benchmarks' flags, with their defaults."""

# Accepted at any value, with a note: they cannot change what is measured.
IGNORED: dict[str, bool | float | str] = {
    "allow_growth": False,
    "benchmark_log_dir": "",
    "benchmark_test_id": "",
    "distort_color_in_yiq": False,  # TensorFlow 2 has no YIQ jitter, so the original needs it off
    "eval_dir": "",
    "kmp_settings": 1,
    "max_ckpts_to_keep": 5,
}

_OFF = """
    collect_eval_results_async compute_lr_on_cpu datasets_repeat_cached_sample
    datasets_sloppy_parallel_interleave datasets_use_caching force_gpu_compatible fp16_vars
    freeze_when_forward_only hierarchical_copy mkl ml_perf single_l2_loss_op sparse_to_dense_grads
    staged_vars sync_on_finish timestamped_allocator use_numa_affinity use_python32_barrier
    use_resource_vars use_unified_memory
"""
_ON = """
    batchnorm_persistent compact_gradient_transfer cross_replica_sync datasets_use_prefetch
    enable_optimizations fuse_decode_and_crop use_chrome_trace_format use_datasets use_tf_layers
    winograd_nonfused
"""
_ZERO = """
    agg_small_grads_max_bytes eval_batch_size eval_interval_secs gpu_kt_max_bytes
    gpu_kt_max_interval gpu_kt_max_pending gpu_memory_frac_for_testing kmp_blocktime
    learning_rate_decay_factor minimum_learning_rate num_epochs_per_decay num_inter_threads
    num_intra_threads num_learning_rate_warmup_epochs per_gpu_thread_count save_model_secs
    save_summaries_steps summary_verbosity task_index
"""
_UNSET = """
    autotune_threshold backbone_model_path controller_host datasets_num_private_threads
    datasets_parallel_interleave_cycle_length datasets_parallel_interleave_prefetch debugger
    display_perf_ewma eval_during_training_at_specified_epochs
    eval_during_training_at_specified_steps eval_during_training_every_n_epochs
    eval_during_training_every_n_steps gpu_indices gradient_clip graph_file horovod_device job_name
    num_eval_batches num_eval_epochs partitioned_graph_file_prefix piecewise_learning_rate_schedule
    ps_hosts resnet_base_lr rewriter_config save_model_steps stop_at_top_1_accuracy tfprof_file
    trace_file trt_mode worker_hosts
"""

# Accepted at their default, and refused by name at any other value.
UNSUPPORTED: dict[str, bool | float | str] = {
    **dict.fromkeys(_OFF.split(), False),
    **dict.fromkeys(_ON.split(), True),
    **dict.fromkeys(_ZERO.split(), 0),
    **dict.fromkeys(_UNSET.split(), ""),
    "adam_beta1": 0.9,
    "adam_beta2": 0.999,
    "adam_epsilon": 1e-8,
    "agg_small_grads_max_group": 10,
    "allreduce_merge_scope": 1,
    "batch_group_size": 1,
    "datasets_prefetch_buffer_size": 1,
    "fp16_inc_loss_scale_every_n": 1000,
    "gpu_thread_mode": "gpu_private",
    "input_preprocessor": "default",
    "kmp_affinity": "granularity=fine,verbose,compact,1,0",
    "loss_type_to_report": "total_loss",
    "momentum": 0.9,
    "multi_device_iterator_max_buffer_size": 1,
    "network_topology": "dgx1",
    "resize_method": "bilinear",
    "rmsprop_decay": 0.9,
    "rmsprop_epsilon": 1.0,
    "rmsprop_momentum": 0.9,
    "server_protocol": "grpc",
    "trt_max_workspace_size_bytes": 4 << 30,
    "variable_consistency": "strong",
}
