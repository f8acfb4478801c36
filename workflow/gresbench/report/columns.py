"""The columns of the common tables. Released columns keep their places; new ones go at the end."""

from gresbench.results.measurement import PERCENTILES

_DESCRIPTION = [
    *("run", "target", "case", "case_id", "environment_id", "suite", "model", "mode", "framework"),
    *("precision", "data", "batch_size", "global_batch_size", "devices", "nodes"),
    *("device_kind", "device_name"),
]
_DETAIL = [
    *("tool", "series", "scaling", "data_kind", "data_fingerprint", "data_images"),
    *("preset", "notes"),
]
_CASE = ["run", "target", "case", "case_id", "suite", "model", "mode", "precision", "data"]
_RATIO = [
    *("ratio", "ci_low", "ci_high", "verdict", "throughput", "reference_throughput", "unit"),
    *("devices", "nodes", "repeats", "device_kind", "device_name", "environment_id", "series"),
    *("tool", "data_fingerprint"),
]
_COST_INTERVAL = ("cost_ci_low", "cost_ci_high")
AT_A_BATCH = ("batch_size", "throughput", "ratio", "ci_low", "ci_high", "verdict")

MEASUREMENTS = [
    *_DESCRIPTION,
    *("host", "repeat", "attempts", "status", "throughput", "unit", "latency_ms", "tool"),
    *("imported_from", "series", "scaling", "computed_precision", "data_kind", "data_fingerprint"),
    *("data_images", "steps", "compile_seconds", "warmup_seconds", "elapsed_seconds", "loss"),
    *("top_1_accuracy", "top_5_accuracy", "preset", "started", "notes", "message", "log"),
    *PERCENTILES,
    *("strategy", "wall_seconds", "epoch_seconds", "epoch_examples", "test_accuracy"),
    *("sequence_length", "input_size", "hidden_size", "layers", "bidirectional", "dropout"),
    *("fused", "kernel", "test", "on_node", "on_device", "host_list", "slurm_job_id"),
    *("queue_wait_seconds", "shared_node", "transport", "driver", "gpu_uuids", "utilisation"),
    *("peak_memory_bytes", "energy_joules", "throttle_reasons", "steady", "drift"),
    *("joules_per_sample", "cost_per_device_hour", "cost_unit", "import_id", "flops_per_sample"),
    *("parameters", "cpus", "largest_batch", "size_bytes", "job_seconds", "measuring_share"),
    *("exchange", "method", "input_wait_share", "input_bound", "partition", "switches"),
    *("tensor_parallel", "sharding", "activation_checkpointing", "gradient_accumulation"),
    *("prompt_tokens", "output_tokens", "tokens_per_device", "mfu", "peak_tflops", "ttft_ms"),
    *("tpot_ms", "bandwidth_share", "peak_gb_per_s", "used_memory_bytes", "estimated_memory_bytes"),
    "on_pair",
]
WHOLE_NUMBERS = (  # of MEASUREMENTS
    *("batch_size", "global_batch_size", "devices", "nodes", "steps", "data_images", "on_device"),
    *("parameters", "cpus", "size_bytes", "epoch_examples", "sequence_length", "input_size"),
    *("hidden_size", "layers", "queue_wait_seconds", "peak_memory_bytes", "method"),
    *("tensor_parallel", "gradient_accumulation", "prompt_tokens", "output_tokens"),
    *("used_memory_bytes", "estimated_memory_bytes"),
)
METRICS = [
    *("target", "case", "case_id", "repeat", "host", "metric", "value", "unit", "better"),
    *("run", "on_node", "on_device", "environment_id", "data_fingerprint", "tool", "on_pair"),
]
METRIC_SUMMARY = [
    *("run", "target", "case", "case_id", "suite", "metric", "value", "ci_low", "ci_high", "unit"),
    *("better", "repeats", "reference", "ratio", "ratio_ci_low", "ratio_ci_high", "verdict"),
    *("device_kind", "device_name", "environment_id", "data_fingerprint", "tool", "framework"),
]
SUMMARY = [
    *_DESCRIPTION,
    *("throughput", "ci_low", "ci_high", "unit", "repeats", "hosts", "latency_ms"),
    *_DETAIL,
    *PERCENTILES,
    *("cost_per_million", "cost_unit", "joules_per_sample", "gflops_per_device", "ceiling_gflops"),
    *("share_of_ceiling", "measuring_share", "method", *_COST_INTERVAL, "interval_units"),
]
SCALING = [
    *_DESCRIPTION,
    *("throughput", "unit", "repeats", "baseline_devices"),
    *("speedup", "speedup_ci_low", "speedup_ci_high"),
    *("efficiency", "efficiency_ci_low", "efficiency_ci_high"),
    *_DETAIL,
]
COMPARISON = [
    *(*_CASE, "reference", *_RATIO, "reference_environment_id"),
    *("throughput_ci_low", "throughput_ci_high", "batch_size", "framework"),
]
PRECISION = [
    *(*_CASE, "reference_precision", *_RATIO),
    *("batch_size", "reference_batch_size", "framework"),
]
FRAMEWORKS = [
    *(*_CASE, "framework", "reference_framework", *_RATIO, "differences", "batch_size"),
    *("reference_case", "reference_case_id", "reference_environment_id"),
]
OVERALL = [
    *("suite", "target", "reference", "geometric_mean", "lowest", "highest", "workloads"),
    *("faster", "equivalent", "slower", "inconclusive", "environment_id", "cases", "framework"),
    *("ci_low", "ci_high"),
]
ADVICE = [
    *("series", "target", "devices", "throughput", "unit", "fastest", "runner_up", "lead"),
    *("lead_ci_low", "lead_ci_high", "lead_verdict", "cost_per_million", "cost_unit", "cheapest"),
    *("joules_per_sample", "least_energy", "most_devices", "most_devices_measured"),
    *("run", "suite", "device_kind", "device_name", "environment_id", "data_fingerprint", "tool"),
    *("case", "nodes", "method", "framework", *_COST_INTERVAL),
]
BATCHES = [
    *("run", "target", "case", "suite", "model", "mode", "precision", "data", "devices", "nodes"),
    *("reference", "unit", *(f"{view}_{key}" for view in ("common", "best") for key in AT_A_BATCH)),
    *("largest_batch_size", "largest_throughput", "device_kind", "device_name"),
    *("environment_id", "data_fingerprint", "tool", "common_reference_throughput", "framework"),
]
PURCHASE = [
    *("target", "value", "ci_low", "ci_high", "rank", "status", "reference", "speed", "devices"),
    *("price", "watts", "watts_source", "energy_cost", "cost", "currency"),
    *("against_first", "against_first_ci_low", "against_first_ci_high"),
    *("break_even_price", "break_even_ci_low", "break_even_ci_high", "budget_nodes", "budget_work"),
    *("cannot_run_share", "not_measured_share", "gaps", "extrapolated_from", "cases"),
]
FINDINGS = [
    *("kind", "target", "case", "finding", "try", "suite", "tool", "cases", "hosts", "explains"),
]
HARDWARE = [
    *("run", "target", "environment_id", "partition", "device_kind", "device_name", "memory_bytes"),
    *("power_limit_watts", "driver", "cpu_model", "libraries", "hosts", "framework"),
    "switches",
]
GPUS = [
    *("run", "target", "case", "case_id", "repeat", "host", "name", "uuid", "mig", "memory_bytes"),
    *("driver", "cuda_driver", "power_limit_watts", "pci_bus_id", "pcie_generation"),
    *("max_pcie_generation", "pcie_width", "max_pcie_width", "utilisation", "peak_memory_bytes"),
    *("sm_clock_mhz", "min_sm_clock_mhz", "memory_clock_mhz", "max_temperature_c"),
    *("mean_power_watts", "energy_joules", "throttle_reasons", "samples"),
]
