"""`from gresbench import AIBenchmark`: the original's Python interface, results and printed log.

Each test has a process of its own, as in the workflow, so the caller's TensorFlow is left alone.
"""

import json
import os
import platform
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from gresbench.core import processes
from gresbench.core.case import Case
from gresbench.core.errors import GresbenchError, InputError, suggestion
from gresbench.machine import cpus, gpus
from gresbench.suites.aibenchmark import catalog
from gresbench.suites.aibenchmark.catalog import Test

_STEPS = {"normal": None, "high": catalog.HIGH_PRECISION_STEPS}


@dataclass(frozen=True)
class Result:
    """Of one test, in milliseconds."""

    mean: float
    std: float


@dataclass
class Results:
    """A score is None unless all of its tests were measured."""

    test_results: dict[str, Result] = field(default_factory=dict)  # by number, as in "1.1"
    inference_score: int | None = None
    training_score: int | None = None
    ai_score: int | None = None
    partial_scores: dict[str, int] = field(default_factory=dict)  # by mode
    failures: dict[str, str] = field(default_factory=dict)  # by number


class AIBenchmark:
    """Measures the first GPU, or all CPUs on a machine without one or with `use_CPU`.

    `verbose_level` 0 prints nothing, 2 adds each iteration's time, and 3 TensorFlow's own output.
    """

    def __init__(self, use_CPU: bool | None = None, verbose_level: int = 1) -> None:
        self.use_CPU, self.verbose = bool(use_CPU), verbose_level
        self._say("\n>>   AI-Benchmark-v.0.1.2   \n>>   Let the AI Games begin..\n")

    def run(self, precision: str = "normal", tests: Iterable[str] | None = None) -> Results:
        """`precision="high"` takes 220 iterations of each test. `tests` picks some by number."""
        return self._run(("inference", "training"), precision, tests)

    def run_inference(
        self, precision: str = "normal", tests: Iterable[str] | None = None
    ) -> Results:
        return self._run(("inference",), precision, tests)

    def run_training(
        self, precision: str = "normal", tests: Iterable[str] | None = None
    ) -> Results:
        return self._run(("training",), precision, tests)

    def _say(self, text: str, level: int = 1) -> None:
        if self.verbose >= level:
            encoding = sys.stdout.encoding or "utf-8"
            print(text.encode(encoding, "replace").decode(encoding), flush=True)

    def _run(self, modes: tuple[str, ...], precision: str, only: Iterable[str] | None) -> Results:
        if precision not in _STEPS:
            raise InputError(f"no precision '{precision}'; {suggestion(str(precision), _STEPS)}")
        tests = _chosen(modes, only)
        kind = "gpu" if not self.use_CPU and gpus.count() else "cpu"
        seen = _in_a_new_process(kind, quiet=self.verbose < 3)
        if "message" in seen:
            advice = ". To measure the CPUs, pass use_CPU=True" if kind == "gpu" else ""
            raise GresbenchError(f"cannot open the {kind.upper()}: {seen['message']}{advice}")
        self._say(_machine(seen))
        self._say("\nThe benchmark is running...\nThe tests might take up to 20 minutes")
        self._say("Please don't interrupt the script")
        results, measured = Results(), {}
        for section in catalog.SECTIONS:
            in_section = [test for test in tests if test.section == section]
            if in_section or only is None:
                self._say(f"\n{section.number}/{len(catalog.SECTIONS)}. {section.title}\n")
            for test in in_section:
                # Without inference before it, the original numbers a section's training test 1.
                number = test.id if "inference" in modes else f"{section.number}.1"
                case = test.case(steps=_STEPS[precision])
                if self._measure(number, case, kind, results):
                    measured[test.id] = (case, results.test_results[number].mean)
        self._score(results, measured)
        return results

    def _measure(self, number: str, case: Case, kind: str, results: Results) -> bool:
        test = catalog.test_of(case)
        ended = _in_a_new_process(kind, json.dumps(asdict(case)), quiet=self.verbose < 3)
        size = "x".join(map(str, test.shape[:2]))
        heading = f"{number} - {test.mode:9} | batch={case.batch_size}, size={size}"
        if not (result := ended.get("result")):
            results.failures[number] = f"{ended['status']}: {ended['message']}"
            self._say(f"{heading}: {results.failures[number]}")
            return False
        times = [1000 * seconds for seconds in result["step_seconds"]]
        untimed = [] if result["timed_compilation"] else [1000 * result["compile_seconds"]]
        each = "".join(f"{test.mode.title()} Time: {ms:.0f} ms\n" for ms in (*untimed, *times))
        self._say(each, level=2)
        times_ms = results.test_results[number] = Result(
            statistics.fmean(times), statistics.pstdev(times)
        )
        digits = 0 if times_ms.std > 1 and times_ms.mean > 100 else 1
        self._say(f"{heading}: {times_ms.mean:.{digits}f} ± {times_ms.std:.{digits}f} ms")
        return True

    def _score(self, results: Results, measured: dict[str, tuple[Case, float]]) -> None:
        self._say("")
        altered = {key: ", ".join(catalog.alterations(case)) for key, (case, _) in measured.items()}
        for mode in ("inference", "training"):
            speeds = [
                catalog.speed(catalog.test_of(case), mean_ms, case.batch_size)
                for case, mean_ms in measured.values()
                if case.mode == mode
            ]
            if not speeds:
                continue
            score = catalog.score(speeds)
            if catalog.is_official(mode, altered):
                setattr(results, f"{mode}_score", score)
                self._say(f"Device {mode.title()} Score: {score}")
            else:
                results.partial_scores[mode] = score
                self._say(f"Partial {mode} score, not comparable with official ones: {score}")
        if results.inference_score is not None and results.training_score is not None:
            results.ai_score = results.inference_score + results.training_score
            self._say(f"Device AI Score: {results.ai_score}")
        if results.partial_scores:
            self._say(f"Measured {catalog.coverage(altered)}")
        self._say(
            "\nFor more information and results, please visit http://ai-benchmark.com/alpha\n"
        )


def _chosen(modes: tuple[str, ...], only: Iterable[str] | None) -> list[Test]:
    tests = {key: test for key, test in catalog.TESTS.items() if test.mode in modes}
    wanted = (
        list(tests) if only is None else [only] if isinstance(only, str) else list(map(str, only))
    )
    if unknown := [key for key in wanted if key not in tests]:
        raise InputError(f"no such test: {unknown[0]}; choose from: {', '.join(tests)}")
    return [test for key, test in tests.items() if key in wanted]


def _machine(seen: dict[str, Any]) -> str:
    gigabytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    facts = {
        "TF Version": seen["libraries"]["tensorflow"],
        "Platform": platform.platform(),
        "CPU": cpus.model_name(),
        "CPU RAM": f"{gigabytes:.0f} GB",
    }
    if seen["device_kind"] == "gpu":
        cuda = next(
            (version for key, version in seen["libraries"].items() if "cuda-runtime" in key), None
        )
        facts |= {
            "GPU/0": seen["device_name"],
            "GPU RAM": f"{seen['gpu_bytes'] / 2**30:.1f} GB",
            "CUDA Version": cuda and ".".join(cuda.split(".")[:2]),
            "CUDA Build": cuda and f"V{cuda}",
        }
    return "\n".join(f"*  {key}: {value or 'N/A'}" for key, value in facts.items())


def _in_a_new_process(*arguments: str, quiet: bool) -> dict[str, Any]:
    """What aibenchmark_worker.py answers. No fork: the caller may have loaded TensorFlow."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "answer.json")
        command = [
            sys.executable,
            "-m",
            "gresbench.compat.aibenchmark_worker",
            str(path),
            *arguments,
        ]
        output = subprocess.DEVNULL if quiet else None
        code = subprocess.call(command, stdout=output, stderr=output)
        if not path.exists():
            return {"status": "failed", "message": f"{processes.death(code)}; try verbose_level=3"}
        answer: dict[str, Any] = json.loads(path.read_bytes())
        return answer
