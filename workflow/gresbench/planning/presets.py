"""Spells out a preset whose benchmarks depend on the targets' devices."""

from dataclasses import replace

from gresbench.config.load import Loaded, validate
from gresbench.config.presets import PRESETS
from gresbench.core.jobs import RESULTS, Target
from gresbench.environments import cards
from gresbench.planning.memory import CapacityOf
from gresbench.results import plan
from gresbench.slurm.cluster import Survey
from gresbench.suites.planning import Hardware

_DECIDING = (
    *("partition", "device_kind", "gpu_type", "constraint"),
    *("devices_per_node", "nodes", "device_memory"),
)


def fitted(
    loaded: Loaded, targets: dict[str, Target], survey: Survey, capacity_of: CapacityOf
) -> Loaded:
    """It chooses once for a run, or what the run's own records tell would bring new cases."""
    choose = PRESETS[loaded.preset].for_hardware if loaded.preset else None
    if choose is None:
        return loaded
    previous = plan.latest(RESULTS / loaded.config.name)
    if previous and previous.preset == loaded.preset and _alike(previous.targets, targets):
        entries = previous.config["benchmarks"]
    else:
        entries = choose([_hardware(target, survey, capacity_of) for target in targets.values()])
    benchmarks = validate({"benchmarks": entries}, f"the preset {loaded.preset}").config.benchmarks
    return replace(loaded, config=loaded.config.model_copy(update={"benchmarks": benchmarks}))


def _alike(before: dict[str, Target], now: dict[str, Target]) -> bool:
    return before.keys() == now.keys() and all(
        getattr(before[name], key) == getattr(now[name], key) for name in now for key in _DECIDING
    )


def _hardware(target: Target, survey: Survey, capacity_of: CapacityOf) -> Hardware:
    found = cards.of_target(target, survey) if target.device_kind == "gpu" else []
    capabilities = [card.capability for card in found if card.capability is not None]
    of_nvidia = [capability for capability in capabilities if capability != cards.AMD]
    return Hardware(
        target,
        capacity_of(target.name),
        has_bf16=bool(capabilities) and min(of_nvidia, default=8) >= 8,
        can_compile=min(of_nvidia, default=7) >= 7,  # Triton needs a V100 or later
    )
