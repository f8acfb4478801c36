"""Which presets' figures say nothing of the hardware."""

SMOKE_TEST = "quick"
_TINY_ON_CPUS = ("acceptance", "weekly")


def is_smoke_test(preset: object, device_kind: object) -> bool:
    return preset == SMOKE_TEST or (preset in _TINY_ON_CPUS and device_kind == "cpu")
