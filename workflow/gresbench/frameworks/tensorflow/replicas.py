"""The tuned step: one graph that runs a workload on every device and updates its weights.

The Keras model is only the definition. Its forward and backward pass is traced once, as a function
of plain tensors, and called on each device; the variables are kept here. So tracing does not grow
with the device count, XLA never meets a variable on another device, and the reduction, the loss
scale and the update happen exactly once, in an order that we choose.
"""

import functools
import hashlib
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

import keras
import tensorflow as tf

from gresbench.core.case import Case
from gresbench.core.errors import CaseError
from gresbench.core.step_options import StepOptions
from gresbench.core.timing import Step
from gresbench.frameworks.tensorflow import exchange
from gresbench.frameworks.tensorflow.devices import HOST, Devices
from gresbench.frameworks.tensorflow.named_variable import NamedVariable
from gresbench.frameworks.tensorflow.optimizers import OPTIMIZERS
from gresbench.frameworks.tensorflow.parameters import Parameters
from gresbench.frameworks.tensorflow.tracing import trace
from gresbench.frameworks.tensorflow.workload import Workload

# Gives each device's (inputs, labels) for one step. It is called inside the step's graph.
Feed = Callable[[], list[tuple[Any, Any]]]

_ALL = 0.999  # a mean of ones may be rounded


class Replicas:
    def __init__(self, workload: Workload, case: Case, devices: Devices, feed: Feed) -> None:
        self._workload, self._case, self._devices, self._feed = workload, case, devices, feed
        self.exchange = exchange.method(StepOptions.of(case), devices) if case.training else "none"
        self.in_sync = 1 if self.exchange == "none" else devices.total
        self.parameters = self._make_parameters()
        self.states = [self._make_state(replica) for replica in range(len(devices))]
        self.one_pass: Any = None  # of one replica, once the first step has traced it

    @functools.cached_property
    def graph(self) -> Any:
        """The whole step. It takes nothing, and gives each device's scores."""
        return trace(self._on_every_device)

    def _make_state(self, replica: int) -> list[NamedVariable]:
        """What is not trained, such as batch norm's averages, stays with each replica.

        Outside XLA, a GPU's kernel takes its random seed from the host, so seeds are kept there.
        """
        device, number = (
            self._devices.names[replica],
            self._devices.rank * len(self._devices) + replica,
        )
        of_seeds = device if StepOptions.of(self._case).xla else HOST
        return [
            NamedVariable(
                of_seeds if _is_seed(variable) else device, _first_value(variable, number)
            )
            for variable in self._workload.model.non_trainable_variables
        ]

    def _make_parameters(self) -> list[Parameters]:
        """One copy for each device, or a single one that a parameter server keeps."""
        options = StepOptions.of(self._case)
        initial = [weight.value for weight in self._workload.model.trainable_variables]
        if self._case.training and options.variable_update == "parameter_server":
            sizes = [weight.shape.num_elements() for weight in initial]
            copies = [exchange.spread(sizes, options, self._devices)]
        else:
            copies = [[device] * len(initial) for device in self._devices.names]
        optimizer = OPTIMIZERS["sgd"]
        if self._case.training:
            optimizer = OPTIMIZERS[options.optimizer].given(self._workload.optimizer_constants)
        loss_scale = options.loss_scale if self._case.precision == "fp16" else 1.0
        decays = [options.weight_decay * yes for yes in self._workload.decayed]
        fuse = self._devices.kind == "cpu" or options.xla  # a GPU needs no compiler otherwise
        return [
            Parameters(
                initial, homes, optimizer, loss_scale, decays, fuse=fuse, variable=NamedVariable
            )
            for homes in copies
        ]

    def statistics(self, replica: int) -> list[Any]:
        """A replica's state without its random seeds, which must stay its own."""
        definitions = self._workload.model.non_trainable_variables
        pairs = zip(definitions, self.states[replica], strict=True)
        return [variable for definition, variable in pairs if not _is_seed(definition)]

    def digest(self) -> str:
        """Of the weights. It is the same on every rank if, and only if, they trained as one."""
        digests = set()
        for copy in self.parameters:
            digest = hashlib.sha256()
            for weight in copy.weights:
                digest.update(weight.numpy().tobytes())
            digests.add(digest.hexdigest()[:16])
        if len(digests) > 1:
            raise CaseError("failed", "the replicas ended with different weights")
        return digests.pop()

    def step(self) -> Step | Future[Step]:
        return self._devices.result_of(self.graph(), _as_step)

    def _on_every_device(self) -> list[Any]:
        scores, gradients = [], []
        for replica, (inputs, labels) in enumerate(self._feed()):
            parameters = self.parameters[replica % len(self.parameters)]
            state = self.states[replica]
            variables = [parameters.weights, state, parameters.loss_scale]
            arguments = [
                *tf.nest.map_structure(NamedVariable.read_value, variables),
                inputs,
                labels,
            ]
            if self.one_pass is None:
                self.one_pass = self._trace_one_pass(arguments)
            with tf.device(self._devices.names[replica]):
                replica_scores, replica_gradients, new_state = self.one_pass(*arguments)
                for variable, value in zip(state, new_state, strict=False):
                    variable.assign(value)
            scores.append(replica_scores)
            gradients.append(replica_gradients)
        taken = self._update(gradients) if self._case.training else [True]
        for replica, device in enumerate(self._devices.names):
            with tf.device(device):
                flag = tf.cast(taken[replica % len(taken)], tf.float32)
                scores[replica] = tf.concat([scores[replica], [flag]], axis=0)
        return scores

    def _trace_one_pass(self, arguments: list[Any]) -> Any:
        one_pass = self._forward_and_backward if self._case.training else self._forward
        function = tf.function(
            one_pass, autograph=False, jit_compile=StepOptions.of(self._case).xla
        )
        specs = tf.nest.map_structure(lambda arg: tf.TensorSpec(arg.shape, arg.dtype), arguments)
        return function.get_concrete_function(*specs)

    def _forward(self, weights: Any, state: Any, _scale: Any, inputs: Any, labels: Any) -> Any:
        outputs, _ = self._workload.model.stateless_call(weights, state, inputs, training=False)
        return self._scores(self._workload.loss(labels, outputs), labels, outputs), [], []

    def _forward_and_backward(
        self, weights: Any, state: Any, scale: Any, inputs: Any, labels: Any
    ) -> Any:
        workload, decay = self._workload, StepOptions.of(self._case).weight_decay
        with tf.GradientTape() as tape:
            tape.watch(weights)
            outputs, state = workload.model.stateless_call(weights, state, inputs, training=True)
            loss = workload.loss(labels, outputs)
            # Each replica's share of the mean, so that the exchange is a plain sum.
            share = loss * (scale / self.in_sync)
        if decay and workload.reports_l2:  # the update adds its gradient
            decayed = [w for w, yes in zip(weights, workload.decayed, strict=True) if yes]
            loss += decay * tf.add_n([tf.nn.l2_loss(weight) for weight in decayed])
        # An embedding's gradient is sparse, which the exchange and the updates do not take.
        gradients = [tf.convert_to_tensor(gradient) for gradient in tape.gradient(share, weights)]
        return self._scores(loss, labels, outputs), gradients, state

    def _scores(self, loss: Any, labels: Any, outputs: Any) -> Any:
        wanted = StepOptions.of(self._case).accuracy
        return keras.ops.stack(
            [loss, *(self._workload.accuracy(labels, outputs) if wanted else ())]
        )

    def _update(self, gradients: list[exchange.Tensors]) -> list[Any]:
        if self.exchange == "parameter_server":
            gradients = [exchange.sum_on(self.parameters[0].homes, gradients)]
        elif self.exchange != "none":
            wire_dtype = tf.float16 if self._case.precision == "fp16" else tf.float32
            gradients = exchange.all_reduce(
                gradients, StepOptions.of(self._case), self._devices, wire_dtype
            )
        return [
            parameters.update(summed, self._workload.learning_rate)
            for parameters, summed in zip(self.parameters, gradients, strict=True)
        ]


def _as_step(scores: list[float]) -> Step:
    loss, *accuracy, share_taken = scores
    return Step(loss, tuple(accuracy), skipped=share_taken < _ALL)


def _is_seed(variable: Any) -> bool:
    return "seed_generator" in variable.path


def _first_value(variable: Any, replica: int) -> Any:
    """A replica's first value for a variable that is not trained. Dropout must differ."""
    if _is_seed(variable):
        return variable.value + tf.constant([replica, 0], variable.value.dtype)
    return variable.value
