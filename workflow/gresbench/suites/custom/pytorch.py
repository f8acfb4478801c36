"""The custom suite in PyTorch: a site's module on the tuned step, with one batch on each device."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from gresbench.core.case import Case
from gresbench.core.errors import InputError
from gresbench.core.step_options import StepOptions
from gresbench.core.timing import Timing
from gresbench.frameworks.pytorch import precision
from gresbench.frameworks.pytorch.session import Session
from gresbench.frameworks.pytorch.tuned_step import TunedStep
from gresbench.frameworks.pytorch.workload import Feed, Workload
from gresbench.suites.custom.definition import LEARNING_RATE, Definition

_WEIGHT_PRECISIONS = {torch.float16: "fp16", torch.bfloat16: "bf16", torch.float64: "fp64"}


def build(case: Case, session: Session, _data: None) -> "CustomModel":
    return CustomModel(case, session, None)


class CustomModel(TunedStep):
    counted_batch = None  # its work may not be in proportion to the batch

    def step_options(self) -> StepOptions:
        return StepOptions.among({**self.case.options, "optimizer": "sgd", "weight_decay": 0.0})

    def make_workload(self) -> Workload:
        device = self.session.device
        model, inputs, targets, *loss = _load(Definition.of(self.case))
        dtypes = {weight.dtype for weight in model.parameters()}
        self.precision = self._computed_precision(dtypes)
        keeps_float64 = torch.float64 in dtypes

        def synthetic(count: int) -> Feed:
            batch = tuple(_filled(each, count, device, keeps_float64) for each in (inputs, targets))
            return lambda: (batch[0], batch[1])

        return Workload(
            model=_Unpacking(model).to(device),
            loss=(loss[0] if loss else _usual_loss) if self.case.training else _mean_output,
            synthetic=synthetic,
            learning_rate=lambda _steps: LEARNING_RATE,
        )

    def _computed_precision(self, weight_dtypes: set[torch.dtype]) -> str:
        """The user's code can choose one for itself. Autocast overrides all but float64."""
        chosen = [name for dtype, name in _WEIGHT_PRECISIONS.items() if dtype in weight_dtypes]
        if self.case.precision in ("fp16", "bf16") and "fp64" not in chosen:
            return self.case.precision
        tried = [
            precision.computed("fp32", self.session, convolutions=yes) for yes in (False, True)
        ]
        return chosen[0] if chosen else "tf32" if "tf32" in tried else "fp32"

    def details(self, timing: Timing) -> dict[str, Any]:
        no_loss = {} if self.case.training else {"first_loss": None, "last_loss": None}
        return super().details(timing) | no_loss


class _Unpacking(nn.Module):
    """Gives the model a list of inputs as its arguments, and a dict as its keywords."""

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, inputs: Any) -> Any:
        if isinstance(inputs, dict):
            return self.model(**inputs)
        return self.model(*inputs) if isinstance(inputs, list) else self.model(inputs)


def _load(definition: Definition) -> tuple[Any, ...]:
    returned = definition.call("pytorch")
    parts = returned if isinstance(returned, tuple) else (returned,)
    if len(parts) not in (3, 4) or not isinstance(parts[0], nn.Module):
        found = ", ".join(type(part).__name__ for part in parts)
        raise InputError(
            f"{definition} returned ({found}); for PyTorch, return (module, inputs, targets), "
            "with a few examples as tensors, and a loss function as a fourth item if you wish"
        )
    return parts


def _filled(examples: Any, count: int, device: torch.device, keeps_float64: bool) -> Any:
    """The examples, repeated or cut to `count`. A list or dict of them stays one."""
    if examples is None:
        return None
    if isinstance(examples, Mapping):
        return {key: _filled(each, count, device, keeps_float64) for key, each in examples.items()}
    if isinstance(examples, list | tuple):
        return [_filled(each, count, device, keeps_float64) for each in examples]
    if not isinstance(examples, Tensor | np.ndarray) or not examples.ndim or not len(examples):
        raise InputError(f"examples must be tensors with a row for each, not {examples!r:.60}")
    tensor = torch.as_tensor(examples).detach()
    if tensor.dtype == torch.float64 and not keeps_float64:
        tensor = tensor.float()
    return tensor[torch.arange(count) % len(tensor)].to(device)


def _usual_loss(outputs: Any, targets: Any) -> Tensor:
    if targets is None:
        loss = outputs.get("loss") if isinstance(outputs, Mapping) else outputs
        if not isinstance(loss, Tensor) or loss.ndim:
            raise InputError("without targets, the module must return its loss, as one number")
        return loss
    if not (isinstance(outputs, Tensor) and isinstance(targets, Tensor)):
        raise InputError("several outputs or targets need a loss function, as a fourth item")
    if targets.is_floating_point():
        return functional.mse_loss(outputs, targets)
    return functional.cross_entropy(outputs.flatten(0, -2), targets.flatten().long())


def _mean_output(outputs: Any, _targets: Any) -> Tensor:
    """In inference, a number that shows whether the results are finite."""
    while not isinstance(outputs, Tensor):
        outputs = next(iter(outputs.values() if isinstance(outputs, Mapping) else outputs))
    return outputs.mean(dtype=torch.float32)
