"""Planning shared by the suites whose keys are those of `TunedStepBenchmark`."""

from gresbench.core.case import SYNTHETIC
from gresbench.suites.planning import Settings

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
