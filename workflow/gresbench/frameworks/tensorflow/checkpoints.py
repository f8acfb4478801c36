"""Saves and restores training in a train dir, outside the timed window."""

from pathlib import Path
from typing import Any

import tensorflow as tf

from gresbench.core.case import Case
from gresbench.core.errors import GresbenchError, InputError, gist
from gresbench.core.step_options import StepOptions
from gresbench.frameworks.tensorflow.replicas import Replicas


def _checkpoint(replicas: Replicas, case: Case, replica: int) -> Any:
    """A replica's variables, filed under the model's name so that no other model matches them."""
    parameters = replicas.parameters[replica % len(replicas.parameters)]
    contents = {
        "weights": parameters.weights,
        "steps": parameters.steps,
        "state": replicas.statistics(replica),
        **parameters.slots,
    }
    return tf.train.Checkpoint(**{case.model: tf.train.Checkpoint(**contents)})


def save(replicas: Replicas, case: Case, folder: Path) -> str:
    """Save the first replica, numbered by the steps taken. Returns the checkpoint's path."""
    manager = tf.train.CheckpointManager(_checkpoint(replicas, case, 0), folder, max_to_keep=None)
    try:
        return str(manager.save(checkpoint_number=int(replicas.parameters[0].steps)))
    except tf.errors.OpError as error:
        raise GresbenchError(f"no checkpoint was saved in {folder}: {gist(error)}") from None


def latest(folder: Path) -> str | None:
    path: str | None = tf.train.latest_checkpoint(folder)
    return path


def restore(replicas: Replicas, case: Case, path: str) -> None:
    """Load a checkpoint into every replica."""
    try:
        for replica in range(case.devices_per_node):
            status = _checkpoint(replicas, case, replica).read(path)
            status.expect_partial().assert_existing_objects_matched()
    except (AssertionError, ValueError, tf.errors.OpError):
        optimizer = f" trained with {StepOptions.of(case).optimizer}" if case.training else ""
        raise InputError(
            f"{path} is not a whole gresbench checkpoint of {case.model}{optimizer}; "
            "choose another train dir"
        ) from None
