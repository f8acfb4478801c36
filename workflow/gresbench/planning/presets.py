"""Spells out what in a preset depends on the targets."""

from dataclasses import replace

from gresbench.config.load import Loaded, validate
from gresbench.config.presets import PRESETS
from gresbench.core.jobs import RESULTS, Target
from gresbench.core.smoke import SMOKE_TEST, is_smoke_test
from gresbench.environments import cards
from gresbench.planning import whole_nodes
from gresbench.planning.memory import CapacityOf
from gresbench.results import plan
from gresbench.slurm.cluster import Survey
from gresbench.suites.planning import Hardware

_DECIDING = (
    *("partition", "device_kind", "gpu_type", "constraint"),
    *("devices_per_node", "nodes", "device_memory", "each_device"),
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
    filled = {"benchmarks": benchmarks, "deadline": _deadline(loaded, targets)}
    return replace(loaded, config=loaded.config.model_copy(update=filled))


def notes(preset: str | None, targets: dict[str, Target], survey: Survey) -> list[str]:
    if preset is None:
        return []
    lines = [PRESETS[preset].note]
    tiny = [name for name, target in targets.items() if is_smoke_test(preset, target.device_kind)]
    if tiny and preset != SMOKE_TEST:
        lines.append(
            f"on CPU devices ({', '.join(tiny)}) it is a smoke test: "
            "too small and short to judge hardware"
        )
    if PRESETS[preset].tests_every_node:
        lines += whole_nodes.untested_gpus(targets.values(), survey)
    return lines


def _deadline(loaded: Loaded, targets: dict[str, Target]) -> int | None:
    """The preset's cuts no `max_wait` short."""
    of_preset = PRESETS[loaded.preset].deadline if loaded.preset else None
    waits = [target.max_wait or 0 for target in targets.values() if target.partition]
    return loaded.config.deadline or (max(of_preset, *waits) if of_preset and waits else None)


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
