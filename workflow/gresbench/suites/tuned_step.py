"""Planning shared by the suites whose keys are those of `TunedStepBenchmark`."""

from gresbench.core.case import SYNTHETIC
from gresbench.core.step_options import COMPILER_OPTIONS, TENSORFLOW_EXCHANGE_OPTIONS
from gresbench.suites.planning import Settings, Skipped

_TRAINING_ONLY = (
    "variable_update",
    "all_reduce",
    "gradient_repacking",
    "local_parameter_device",
    "optimizer",
    "learning_rate",
    "weight_decay",
    "loss_scale",
    "accuracy",  # inference has no trained weights to score
    "train_dir",
)
_FRAMEWORK_OF_KEY = dict.fromkeys(TENSORFLOW_EXCHANGE_OPTIONS, "tensorflow") | {
    option: framework for framework, option in COMPILER_OPTIONS.items()
}


def of_another_framework(settings: Settings) -> dict[str, str]:
    """As `without_effect` gives them."""
    return {
        key: f"framework: {framework}"
        for key, framework in _FRAMEWORK_OF_KEY.items()
        if key in settings and framework != settings["framework"]
    }


def require_offered(settings: Settings) -> None:
    if settings["framework"] != "pytorch":
        return
    if settings["variable_update"] == "parameter_server":
        raise Skipped("parameter_server in pytorch, whose step is DistributedDataParallel")
    if settings["optimizer"] == "rmsprop":
        raise Skipped("rmsprop in pytorch, which has no fused kernel for it")


def without_effect(settings: Settings) -> dict[str, str]:
    needs: dict[str, str] = {}
    update = settings["variable_update"]
    if update != "replicated":
        needs |= dict.fromkeys(("all_reduce", "gradient_repacking"), "variable_update: replicated")
    if update == "independent" or (update == "replicated" and settings["all_reduce"] != "copy"):
        needs["local_parameter_device"] = "variable_update: parameter_server, or all_reduce: copy"
    if settings["precision"] != "fp16":
        needs["loss_scale"] = "precision: fp16"
    if settings["data"] == SYNTHETIC:
        needs["distortions"] = "data that is not synthetic"
    if settings["mode"] != "training":
        needs |= dict.fromkeys(_TRAINING_ONLY, "mode: training")
    needs |= of_another_framework(settings)
    return {key: need for key, need in needs.items() if key in settings}


def one_node_only(settings: Settings) -> str | None:
    for key, needed in (
        ("mode", "training"),
        ("variable_update", "replicated"),
        ("all_reduce", "nccl"),
    ):
        if settings[key] != needed:
            return f"`{key}: {settings[key]}` uses one node"
    return None
