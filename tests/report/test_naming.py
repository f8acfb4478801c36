from dataclasses import replace

import pytest

from gresbench.analysis.wording import status_in_words
from gresbench.core.case import Case
from gresbench.core.record import STATUSES
from gresbench.results.measurement import Measurement, of_record
from gresbench.suites.cnn import catalog as cnn
from gresbench.suites.keras import catalog as keras
from gresbench.suites.naming import case_in_words, readable_names
from gresbench.suites.rnn import catalog as rnn
from gresbench.suites.transformer import catalog as transformer
from helpers import a_record

RESNET = Case(
    suite="cnn",
    model="resnet50",
    mode="training",
    precision="fp16",
    data="synthetic",
    batch_size=128,
    devices=1,
    unit="images/s",
).varied()


def measured(case: Case, kind: str | None = "gpu", target: str = "a100") -> Measurement:
    return Measurement(run="r", target=target, case=case, repeat=1, status="ok", device_kind=kind)


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({}, "ResNet-50 training, fp16, batch 128, 1 GPU"),
        (
            {"data": "unknown", "options": {"tool": "table"}},
            "ResNet-50 training, fp16, batch 128, 1 GPU",
        ),
        ({"precision": "unknown", "batch_size": 0, "devices": 0}, "ResNet-50 training"),
        (
            {"data": "imagenet", "devices": 8, "nodes": 2, "options": {"xla": True, "steps": 5}},
            "ResNet-50 training, fp16, imagenet data, batch 128, 8 GPUs on 2 nodes, 5 steps, XLA",
        ),
        (
            {"suite": "rnn", "model": "gru", "options": {"shape": "128x25x64x64", "fused": False}},
            "GRU training, fp16, batch 128, 1 GPU, length 25, width 64, unfused",
        ),
    ],
)
def test_a_case_is_said_in_words(changes, words):
    assert case_in_words(RESNET.varied(**changes), "gpu") == words


def test_devices_are_gpus_only_if_they_are_on_every_target():
    def size(*measurements: Measurement) -> str:
        return readable_names(measurements)[RESNET.name].rpartition(", ")[2]

    on_a_cpu = measured(RESNET, "cpu", "login")
    assert size(on_a_cpu) == "1 CPU device"
    assert size(on_a_cpu, measured(RESNET)) == "1 device"
    assert size(measured(RESNET, None, "typed"), measured(RESNET)) == "1 device"
    failed = replace(measured(RESNET, None), status="missing")
    assert size(failed, measured(RESNET.varied(devices=2))) == "1 GPU"


@pytest.mark.parametrize(("kind", "size"), [("gpu", "1 GPU"), ("cpu", "1 CPU device")])
def test_a_target_without_a_figure_has_the_devices_that_it_asked_for(kind, size):
    failed = of_record(a_record(RESNET, kind=kind, status="failed", environment=None))
    assert readable_names([failed])[RESNET.name].endswith(size)


@pytest.mark.parametrize(
    ("key", "value", "words"),
    [
        ("seconds", 90, "90 s"),
        ("streams", 1, "1 stream"),
        ("groups", "2", "2 groups"),
        ("data_size", "64G", "64G of data"),
        ("gradient_repacking", 4, "4 gradient packs"),
        ("distribution", "mirrored", "mirrored distribution"),
        ("weight_decay", 0.1, "weight decay 0.1"),
    ],
)
def test_an_option_is_said_as_people_say_it(key, value, words):
    assert case_in_words(RESNET.varied(options={key: value})).endswith(f", {words}")


def test_no_two_cases_get_the_same_words():
    changes = [
        *({}, {"data": "unknown"}, {"options": {"tool": "table"}}, {"suite": "transformer"}),
        *({"suite": "custom", "options": {"source": code}} for code in ("abc", "def")),
        *({"suite": "custom", "model": "ResNet-50"}, {"framework": "pytorch"}, {"version": 2}),
    ]
    names = readable_names([measured(RESNET.varied(**each)) for each in changes])
    assert len(set(names.values())) == len(changes)
    assert names[RESNET.varied(framework="pytorch").name].endswith("1 GPU, PyTorch")


def test_every_model_has_a_title():
    assert cnn.TITLES.keys() == cnn.MODELS.keys()
    assert transformer.TITLES.keys() == transformer.MODELS.keys()
    assert keras.TITLES.keys() == keras.EXAMPLES.keys()
    assert rnn.TITLES.keys() == {*rnn.GATES, *rnn.LANGUAGE_MODELS}


def test_every_status_has_words_of_its_own():
    assert status_in_words("oom") == "ran out of memory"
    assert len(set(map(status_in_words, STATUSES))) == len(STATUSES)
    assert {status for status in STATUSES if status_in_words(status) == status} == {"failed"}
