"""The 42 tests and the score's formula, known without loading a framework."""

import statistics
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from gresbench.core.case import Case, make_case
from gresbench.suites.aibenchmark.options import AiOptions

SUITE = "ai-benchmark"
VERSION = 1  # raise it when a change alters the work that a test does
UNIT = "examples/s"
DATA = "bundled"  # the inputs come with the graphs
STEPS = 21  # at most, after the first iteration; the original's "high" precision takes 219
HIGH_PRECISION_STEPS = 219
_POINTS = 10_000  # the score of the reference GPU, in each mode

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Section:
    number: int
    title: str  # as the original prints it
    model: str  # and the name of its graph file
    task: str  # decides the inputs and targets


@dataclass(frozen=True)
class Test:
    id: str
    section: Section
    mode: str
    batch_size: int
    shape: Shape  # of one input
    reference_ms: float
    target_shape: Shape  # of one target, in training

    def case(
        self,
        devices: int = 1,
        *,
        precision: str = "tf32",
        batch_size: int | None = None,
        warmup_steps: int | None = None,
        steps: int | None = None,
    ) -> Case:
        """The original test, unless told otherwise. A batch can only shrink."""
        return make_case(
            suite=SUITE,
            version=VERSION,
            unit=UNIT,
            model=self.section.model,
            mode=self.mode,
            precision=precision,
            data=DATA,
            bundled_data=True,
            batch_size=min(self.batch_size, batch_size or self.batch_size),
            devices=devices,
            options=AiOptions(test=self.id, warmup_steps=warmup_steps or None, steps=steps),
        )


def _infer(batch: int, size: int | Shape, ms: float) -> tuple[str, int, Shape, float, Shape]:
    return "inference", batch, _image(size), ms, ()


def _train(
    batch: int, size: int | Shape, ms: float, target: int | Shape | None = None
) -> tuple[str, int, Shape, float, Shape]:
    return "training", batch, _image(size), ms, _image(target or size)


def _image(size: int | Shape) -> Shape:
    return (size, size, 3) if isinstance(size, int) else size


_CLASSES, _STREET, _REVIEW = (1001,), (1024, 1536, 3), (1024, 300)
_TABLE = {
    ("MobileNet-V2", "mobilenet_v2", "classification"): (
        _infer(50, 224, 75), _train(50, 224, 265, _CLASSES)),
    ("Inception-V3", "inception_v3", "classification"): (
        _infer(20, 346, 85), _train(20, 346, 275, _CLASSES)),
    ("Inception-V4", "inception_v4", "classification"): (
        _infer(10, 346, 68), _train(10, 346, 290, _CLASSES)),
    ("Inception-ResNet-V2", "inception_resnet_v2", "classification"): (
        _infer(10, 346, 90), _train(8, 346, 330, _CLASSES)),
    ("ResNet-V2-50", "resnet_v2_50", "classification"): (
        _infer(10, 346, 48), _train(10, 346, 172, _CLASSES)),
    ("ResNet-V2-152", "resnet_v2_152", "classification"): (
        _infer(10, 256, 60), _train(10, 256, 265, _CLASSES)),
    ("VGG-16", "vgg_16", "classification"): (
        _infer(20, 224, 110), _train(2, 224, 190, (1000,))),
    ("SRCNN 9-5-5", "srcnn", "enhancement"): (
        _infer(10, 512, 100), _infer(1, 1536, 85), _train(10, 512, 285)),
    ("VGG-19 Super-Res", "vgg19", "enhancement"): (
        _infer(10, 256, 114), _infer(1, 1024, 162), _train(10, 224, 274)),
    ("ResNet-SRGAN", "srgan", "enhancement"): (
        _infer(10, 512, 110), _infer(1, 1536, 100), _train(5, 512, 170)),
    ("ResNet-DPED", "dped", "enhancement"): (
        _infer(10, 256, 135), _infer(1, 1024, 215), _train(15, 128, 200)),
    ("U-Net", "unet", "segmentation"): (
        _infer(4, 512, 220), _infer(1, 1024, 215), _train(4, 256, 240)),
    ("Nvidia-SPADE", "spade", "segmentation"): (
        _infer(5, 128, 110), _train(1, 128, 200)),
    ("ICNet", "icnet", "segmentation"): (
        _infer(5, _STREET, 270), _train(10, _STREET, 815)),
    ("PSPNet", "pspnet", "segmentation"): (
        _infer(5, 720, 472), _train(1, 512, 214, 64)),
    ("DeepLab", "deeplab", "segmentation"): (
        _infer(2, 512, 125), _train(1, 384, 191, 48)),
    ("Pixel-RNN", "pixel_rnn", "enhancement"): (
        _infer(50, 64, 665), _train(10, 64, 1756)),
    ("LSTM-Sentiment", "lstm", "sentiment"): (
        _infer(100, _REVIEW, 547), _train(10, _REVIEW, 728, (2,))),
    ("GNMT-Translation", "gnmt", "translation"): (
        _infer(1, (1, 20), 193),),
}  # fmt: skip

SECTIONS = [Section(number, *row) for number, row in enumerate(_TABLE, start=1)]
TESTS = {
    f"{section.number}.{number}": Test(f"{section.number}.{number}", section, *row)
    for section, rows in zip(SECTIONS, _TABLE.values(), strict=True)
    for number, row in enumerate(rows, start=1)
}


def test_of(case: Case) -> Test:
    return TESTS[str(AiOptions.of(case).test)]


def tests_in(mode: str) -> list[Test]:
    return [test for test in TESTS.values() if test.mode == mode]


def alterations(case: Case) -> list[str]:
    """How a case departs from the original test. Only one that does not can score officially."""
    options = AiOptions.of(case)
    return [
        phrase
        for altered, phrase in (
            (case.batch_size != test_of(case).batch_size, f"batch {case.batch_size}"),
            (case.precision != "tf32", case.precision),
            ((options.steps or STEPS) < STEPS, f"steps={options.steps}"),
            (options.warmup_steps, f"warmup_steps={options.warmup_steps}"),
        )
        if altered
    ]


def speed(test: Test, mean_ms: float, batch_size: int) -> float:
    """Against the reference GPU. A shrunk batch is held to its share of the reference time."""
    return test.reference_ms * (batch_size / test.batch_size) / mean_ms


def score(speeds: Iterable[float]) -> int:
    """The original's inference or training score. The AI score is the sum of the two."""
    return int(_POINTS * statistics.geometric_mean(speeds))


def is_official(mode: str, measured: Mapping[str, str]) -> bool:
    """Given each measured test's alterations: whether the mode has all of its tests, and none."""
    return all(measured.get(test.id) == "" for test in tests_in(mode))


def coverage(measured: Mapping[str, str]) -> str:
    """What a score is made of, in words, given each measured test's alterations."""
    had = [test for test in TESTS if test in measured]
    lacking = [test for test in TESTS if test not in measured]
    if not lacking:
        phrases = [f"all {len(TESTS)} tests"]
    elif len(had) <= len(lacking):
        phrases = [f"{len(had)} of {len(TESTS)} tests: {', '.join(had)}"]
    else:
        phrases = [f"{len(had)} of {len(TESTS)} tests: all but {', '.join(lacking)}"]
    for how in dict.fromkeys(filter(None, map(measured.get, had))):
        altered = [test for test in had if measured[test] == how]
        phrases.append(f"{'each' if altered == had else ', '.join(altered)} with {how}")
    return "; ".join(phrases)
