"""The flags that do what they do in tf_cnn_benchmarks, with its defaults."""

from typing import Any

from absl import flags

from gresbench.compat.tfcnn.schedule import RESNET_BASE_RATE
from gresbench.suites.cnn import catalog

VARIABLE_UPDATES = ("parameter_server", "replicated", "independent")
# For each optimizer: its flags, with the step's name for each and the default.
OPTIMIZER_CONSTANTS: dict[str, dict[str, tuple[str, float]]] = {
    "sgd": {},
    "momentum": {"momentum": ("momentum", 0.9)},
    "rmsprop": {
        "rmsprop_decay": ("rho", 0.9),
        "rmsprop_momentum": ("momentum", 0.9),
        "rmsprop_epsilon": ("epsilon", 1.0),
    },
    "adam": {
        "adam_beta1": ("beta1", 0.9),
        "adam_beta2": ("beta2", 0.999),
        "adam_epsilon": ("epsilon", 1e-8),
    },
}
_MOST_THREADS = 4096
_MOST_DEVICES = 1024  # as for a node in a config


def define() -> Any:
    """Fresh absl `FlagValues`."""
    values = flags.FlagValues()

    def switch(name: str, text: str, *, default: bool | None = False) -> None:
        flags.DEFINE_boolean(name, default, text, flag_values=values)

    def choice(name: str, choices: list[str], text: str) -> None:
        flags.DEFINE_enum(name, choices[0], choices, text, flag_values=values, case_sensitive=False)

    def integer(name: str, default: int | None, least: int, text: str) -> None:
        flags.DEFINE_integer(name, default, text, lower_bound=least, flag_values=values)

    def threads(name: str, text: str) -> None:
        flags.DEFINE_integer(name, 0, f"{text}; 0 is automatic.", 0, _MOST_THREADS, values)

    def number(name: str, default: float | None, text: str) -> None:
        flags.DEFINE_float(name, default, text, lower_bound=0, flag_values=values)

    def string(name: str, text: str, *, default: str | None = None) -> None:
        flags.DEFINE_string(name, default, text, flag_values=values)

    string("model", f"One of {', '.join(catalog.MODELS)}.", default="trivial")
    integer("batch_size", 0, 0, "Images per device and step; 0 is the model's default.")
    choice("device", ["gpu", "cpu"], "With cpu, the cores are divided among --num_gpus devices.")
    flags.DEFINE_integer("num_gpus", 1, "Devices to use.", 1, _MOST_DEVICES, values)
    integer("num_batches", None, 1, "Timed steps; 100 unless --num_epochs is given.")
    number("num_epochs", None, "Timed passes over the data.")
    integer("num_warmup_batches", None, 0, "Untimed steps; 10 unless given. The first always is.")
    integer("display_every", 10, 1, "Steps between lines of the log.")
    choice("loss_type_to_report", ["total_loss", "base_loss"], "base_loss omits the L2 loss.")
    switch("print_training_accuracy", "Print each batch's top-1 and top-5 accuracy.")
    switch("only_check_args", "Check the flags, and run nothing.")

    switch("forward_only", "Inference instead of training.")
    switch("eval", "Score the checkpoint in --train_dir on the validation images.")
    integer("eval_batch_size", 0, 0, "With --eval, replaces --batch_size.")
    integer("num_eval_batches", None, 1, "With --eval, replaces --num_batches.")
    number("num_eval_epochs", None, "With --eval, replaces --num_epochs.")
    string("train_dir", "Restore the latest checkpoint from here, and save one at the end.")

    string("data_dir", "A folder of TFRecords. Without it the input is synthetic.")
    string("data_name", "The data set, which must be imagenet.")
    switch("distortions", "Add colour jitter to the random crop and flip.")
    integer("tf_random_seed", 1234, 0, "Seeds the weights and the order of the input.")

    choice("data_format", ["NCHW", "NHWC"], "The layout of activations.")
    switch("use_fp16", "Compute in float16, with float32 master weights.")
    number("fp16_loss_scale", None, "A fixed loss scale; 128 unless given.")
    switch("fp16_enable_auto_loss_scale", "Adjust the loss scale, and skip steps that overflow.")
    switch("xla", "Compile the forward and backward pass with XLA.")
    switch("xla_compile", "The same as --xla.")

    choice("optimizer", list(OPTIMIZER_CONSTANTS), "The update rule.")
    for optimizer, constants in OPTIMIZER_CONSTANTS.items():
        for name, (_, default) in constants.items():
            number(name, default, f"A constant of --optimizer={optimizer}.")
    number("weight_decay", 4e-5, "The weight of the L2 loss.")
    number("init_learning_rate", None, "A rate instead of the model's schedule.")
    number("learning_rate", None, "The old name of --init_learning_rate.")
    number("num_epochs_per_decay", 0, "Epochs between reductions of --init_learning_rate.")
    number("learning_rate_decay_factor", 0, "What each reduction multiplies the rate by.")
    number("minimum_learning_rate", 0, "Where the reductions stop.")
    string("piecewise_learning_rate_schedule", "Rates and the epochs between them: 0.1;30;0.01.")
    number("num_learning_rate_warmup_epochs", 0, "Epochs in which a given rate rises from 0.")
    number("resnet_base_lr", None, f"At a batch of 256; {RESNET_BASE_RATE} unless given.")

    string("variable_update", f"One of {', '.join(VARIABLE_UPDATES)}.", default=VARIABLE_UPDATES[0])
    string("all_reduce_spec", "nccl; without it, replicated gradients are summed by copying.")
    switch("use_nccl", "The old name of --all_reduce_spec=nccl.", default=None)
    integer("gradient_repacking", 0, 0, "Exchange replicated gradients as this many equal pieces.")
    choice("local_parameter_device", ["gpu", "cpu"], "Where master weights and sums are kept.")

    threads("num_intra_threads", "Threads that share one operation on a device")
    threads("num_inter_threads", "Operations that may run at once")
    threads("datasets_num_private_threads", "Threads that decode images")
    threads("per_gpu_thread_count", "Threads that launch each GPU's kernels")
    choice("gpu_thread_mode", ["gpu_private", "gpu_shared", "global"], "Whose those threads are.")
    switch("allow_growth", "Take GPU memory as it is needed.")
    switch("batchnorm_persistent", "Use cuDNN's faster batch norm.", default=True)
    integer("autotune_threshold", None, 0, "How often a kernel must win before it is chosen.")
    return values
