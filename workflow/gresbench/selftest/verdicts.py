"""Turns the evidence into a verdict for each check."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from gresbench.selftest.checks import devices, energy, memory, precision, rates, replicas, timer
from gresbench.selftest.evidence import Evidence, Failed, Skipped

# Each returns what it found, or raises Failed or Skipped.
CHECKS: dict[str, Callable[[Evidence], str]] = {
    "timer": timer.check,
    "precision": precision.check,
    "replicas": replicas.check,
    "devices": devices.check,
    "energy": energy.check,
    "out_of_memory": memory.check,
    "rates": rates.check,
}


@dataclass(frozen=True)
class Verdict:
    check: str
    status: Literal["passed", "failed", "skipped"]
    message: str  # what was found, the cause, or the reason


def judge(check: str, evidence: Evidence) -> Verdict:
    try:
        return Verdict(check, "passed", CHECKS[check](evidence))
    except Failed as cause:
        return Verdict(check, "failed", str(cause))
    except Skipped as reason:
        return Verdict(check, "skipped", str(reason))
