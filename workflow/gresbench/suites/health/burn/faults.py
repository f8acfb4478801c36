"""What a run's burns say is wrong, and what they did not test."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from gresbench.analysis.faults import Fault
from gresbench.analysis.wording import listed, status_in_words
from gresbench.core.plurals import counted
from gresbench.results.measurement import WRONG_RESULTS, Measurement
from gresbench.results.pooling import grouped
from gresbench.suites.health.burn import PRECISIONS, hardware, speed
from gresbench.suites.health.burn.devices import Device, devices_of, result_of
from gresbench.suites.health.gpus import Sign, faults_of

_DO_NOT_USE = "Take it out of service, and give the vendor this evidence."
_COUNTERS = {
    "ECC errors": ("ecc_corrected", "ecc_uncorrected"),
    "Remapped rows": ("rows_uncorrected", "remap_failed"),
    "PCIe replays": ("pcie_replays",),
    "NVLink errors": ("nvlink_replays", "nvlink_recoveries", "nvlink_crc_errors"),
}


def find(measurements: Sequence[Measurement], margin: float) -> Iterator[Fault]:
    return faults_of(_signs(measurements, margin))


def _signs(
    burns: Sequence[Measurement], margin: float
) -> Iterator[tuple[Measurement, int | None, Sign]]:
    for burn in burns:
        if result_of(burn).get("disputed_results"):
            said = (
                f"Its devices gave different {burn.case.precision} results for the same product. "
                "They are too close for the host's reference to tell which is wrong."
            )
            yield burn, None, Sign("failed", WRONG_RESULTS, said, _DO_NOT_USE)
    for alike in _alike(devices_of(burns)):
        for device in alike:
            signs = (*_wrong(device), *speed.fall(device, margin))
            yield from ((device.measurement, device.index, sign) for sign in signs)
        for device, sign in hardware.signs(alike):
            yield device.measurement, device.index, sign
        for device, is_whole_node, sign in speed.slow_ones(alike, margin):
            yield device.measurement, None if is_whole_node else device.index, sign


def _alike(devices: Sequence[Device]) -> list[list[Device]]:
    groups = defaultdict(list)
    for device in devices:
        burn = device.measurement
        groups[burn.target, burn.case.id, burn.device_name, burn.method].append(device)
    return list(groups.values())


def _wrong(device: Device) -> Iterator[Sign]:
    if not device.wrong_results:
        return
    precision, said = device.measurement.case.precision, []
    if device.wrong_entries:
        said.append(
            f"Its first {precision} product was wrong by the host's float64 reference, or not "
            f"finite, in {device.wrong_entries:,} of the entries checked."
        )
    elif device.wrong_results > device.differing_products:
        said.append(f"Its first {precision} product differed from that of the other devices.")
    if device.differing_products:
        said.append(
            f"{device.differing_products:,} of its {device.products:,} {precision} products "
            "differed from its first."
        )
    yield Sign("failed", WRONG_RESULTS, " ".join(said), _DO_NOT_USE, device.wrong_results)


def untested(measurements: Sequence[Measurement]) -> list[str]:
    devices = devices_of(measurements)
    said = list(_precisions(measurements))
    if any(device.measurement.case.devices == 1 for device in devices):
        said.append("With one device in a burn, results were not compared between devices.")
    if devices and max(device.span_seconds for device in devices) < speed.SHORTEST_SPAN_SECONDS:
        said.append("The burns were too short to judge whether the rate falls.")
    if gpus := [device for device in devices if device.measurement.device_kind == "gpu"]:
        said += _readings(gpus)
    return said


def _precisions(burns: Sequence[Measurement]) -> Iterator[str]:
    lacking = {burn.case.precision for burn in burns if burn.status == "unsupported"}
    planned = {burn.case.precision for burn in burns}
    if names := [name for name in PRECISIONS if name in lacking]:
        yield f"No burn in {', '.join(names)} on devices that lack such arithmetic."
    done = {burn.case.precision for burn in burns if burn.ok}
    if not done:  # the suite says that no burn gave a figure
        return

    def causes_of(name: str) -> str:
        statuses = {burn.status for burn in burns if burn.case.precision == name} - {"unsupported"}
        return " or ".join(map(status_in_words, sorted(statuses)))

    lost = (name for name in PRECISIONS if name in planned - done)
    for causes, names in grouped(lost, causes_of).items():
        if causes:
            yield f"The burn in {listed(names)} gave no figure: it {causes}."
    if names := [name for name in PRECISIONS if name not in planned]:
        yield f"No burn in {', '.join(names)} was planned."


def _readings(gpus: Sequence[Device]) -> Iterator[str]:
    def share(lacking: Sequence[Device]) -> str:
        some, every = ({(gpu.host, gpu.index) for gpu in each} for each in (lacking, gpus))
        return f"{len(some):,} of {counted(len(every), 'GPU')}"

    missing = {
        title: [gpu for gpu in gpus if any(gpu.counters.rise(name) is None for name in names)]
        for title, names in _COUNTERS.items()
    }
    missing["Throttle reasons"] = [g for g in gpus if g.telemetry.get("throttle_reasons") is None]
    missing["PCIe links under load"] = [gpu for gpu in gpus if not gpu.pcie_link]
    for title, lacking in missing.items():
        if lacking:
            yield f"{title} could not be read on {share(lacking)}."
    if down := [gpu for gpu in gpus if gpu.counters.latest("nvlinks_up") == 0]:
        yield f"No NVLink was up on {share(down)}. That is normal only if none is fitted."
    linked = (gpu for gpu in gpus if gpu.counters.latest("nvlinks_up"))
    if partly := [gpu for gpu in linked if gpu.counters.latest("nvlinks_down")]:
        yield f"Some NVLinks were down on {share(partly)}. Check whether the nodes are built so."
    if hot := [gpu for gpu in gpus if hardware.was_briefly_hot(gpu)]:
        yield f"The driver briefly throttled {share(hot)} for heat, with no fall in the rate."
    if narrow := [gpu for gpu in gpus if hardware.is_below_its_most(gpu)]:
        yield (
            f"PCIe was not tested at the card's full generation and width on {share(narrow)}. "
            "Check whether the slots are built so, or limited in the BIOS."
        )
