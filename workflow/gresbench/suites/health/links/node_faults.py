"""Faults within a node: of a device's link to the host, of a device, or of a link between two."""

from collections.abc import Collection, Iterator, Sequence
from statistics import median

from gresbench.analysis.faults import Fault
from gresbench.analysis.wording import listed, three_figures
from gresbench.core.case import Case
from gresbench.core.plurals import counted
from gresbench.results.measurement import WRONG_RESULTS, Measurement
from gresbench.suites.health.links import catalog, limits, rates
from gresbench.suites.health.links.catalog import Link

_FEWEST_IN_A_RING = 4  # for its median link to be one that a bad device does not touch
_LINKS_NAMED = 3
_REMEDIES = {
    "slow_host_link": "Check the PCIe link's width and generation under load, and reseat the card.",
    "slow_device_link": "Check `nvidia-smi nvlink --status` and `nvidia-smi topo -m`.",
    WRONG_RESULTS: "Drain the node, and have the vendor test its devices, links and memory.",
}
_BY_DESIGN = "No other node shows whether it is built so."
_TOO_NOISY = "The links vary too much to tell. Raise `seconds` or `repeats`, on idle nodes."


def find(of_case: Sequence[Measurement], margin: float) -> Iterator[Fault]:
    """`of_case` holds the measurements of one case on one target."""
    by_host = rates.by_host(of_case)
    for host, repeats in by_host.items():
        yield from _wrong(host, repeats)
    if by_host and catalog.links_of(of_case[0].case):
        measured = {host: rates.of_links(repeats) for host, repeats in by_host.items()}
        yield from _slow(of_case[0], measured, margin)


def _wrong(host: str, repeats: Sequence[Measurement]) -> Iterator[Fault]:
    first, links = repeats[0], catalog.links_of(repeats[0].case)
    said: dict[int | None, str] = {}
    if links:
        counts = map(sum, rates.by_link(repeats, "link_wrong_results"))
        wrong = {link: int(count) for link, count in zip(links, counts, strict=True) if count}
        for device, own in _by_cause(first.case, wrong).items():
            count = sum(wrong[link] for link in own)
            said[device] = f"Copies from {_named(own)} delivered {counted(count, 'wrong value')}."
    elif count := int(sum(m.metrics[WRONG_RESULTS].value for m in repeats)):
        said[None] = f"The all-reduce among its devices gave {counted(count, 'wrong value')}."
    for device, sentence in said.items():
        where = first.target, (host,), (first.case.name,), device
        yield Fault("failed", WRONG_RESULTS, sentence, _REMEDIES[WRONG_RESULTS], *where)


def _slow(first: Measurement, measured: dict[str, list[float]], margin: float) -> Iterator[Fault]:
    """Against the same link of other nodes, since a node's own links may differ by design."""
    case, links = first.case, catalog.links_of(first.case)
    kind = "slow_host_link" if None in links[0] else "slow_device_link"
    usual, noise = dict[Link, float](), 0.0
    if len(measured) >= limits.FEWEST_NODES:
        usual = dict(zip(links, map(median, zip(*measured.values(), strict=True)), strict=True))
        every = (zip(links, own, strict=True) for own in measured.values())
        ratios = [rate / usual[link] for own in every for link, rate in own]
        # Among so few, the slow link itself would be taken for noise.
        noise = limits.noise_of(ratios) if len(ratios) > limits.FEW else 0
    best = dict(zip(links, map(max, zip(*measured.values(), strict=True)), strict=True))
    for host, values in measured.items():
        own = dict(zip(links, values, strict=True))
        references = {
            link: (rate, "on the median node")
            for link, rate in usual.items()
            if own[link] < limits.floor(rate, margin)
        }
        references = {
            link: reference
            for link, reference in _below_neighbours(case, own, margin).items()
            if len(measured) == 1 or own[link] < limits.SHARE_OF_ITS_NEIGHBOURS * best[link]
        } | references
        for device, slow in _by_cause(case, references).items():
            worst = min(slow, key=lambda link: own[link] / references[link][0])
            reference, whose = references[worst]
            verdict = limits.verdict(own[worst] / reference, noise)
            sentence = (
                f"Copies from {_named(slow)} ran at {'as little as ' * (len(slow) > 1)}"
                f"{three_figures(own[worst])} GB/s, against {three_figures(reference)} {whose}."
            )
            remedy = _REMEDIES[kind] if verdict == "slow" else _TOO_NOISY
            if len(measured) == 1:
                verdict, remedy = "undecided", f"{_BY_DESIGN} {_REMEDIES[kind]}"
            yield Fault(
                verdict, kind, sentence, remedy, first.target, (host,), (case.name,), device
            )


def slow_on_every_node(of_case: Sequence[Measurement]) -> Iterator[str]:
    """A note on the links that are slow by design, such as those of a narrow slot."""
    case, by_host = of_case[0].case, rates.by_host(of_case)
    if len(by_host) > 1 and (links := catalog.links_of(case)):
        best = map(max, zip(*map(rates.of_links, by_host.values()), strict=True))
        if slow := _below_neighbours(case, dict(zip(links, best, strict=True)), margin=0):
            yield (
                f"On every node, copies from {_named(list(slow))} were far slower than on the "
                "other links. Check whether the nodes are built so."
            )


def _below_neighbours(
    case: Case, own: dict[Link, float], margin: float
) -> dict[Link, tuple[float, str]]:
    """Those far below the node's other links, by a fault or by design."""
    is_ring = catalog.part_of(case) == catalog.DEVICE_TO_DEVICE
    if len(own) < (_FEWEST_IN_A_RING if is_ring else 2):
        return {}
    others = {link: median(own[other] for other in own if other != link) for link in own}
    slow = [
        link
        for link, rate in others.items()
        if own[link] < min(limits.SHARE_OF_ITS_NEIGHBOURS * rate, limits.floor(rate, margin))
    ]
    # One slow link of a ring may just be the one between two CPU sockets.
    of_devices = (links for device, links in _by_cause(case, slow).items() if device is not None)
    return {link: (others[link], "on the node's other links") for ls in of_devices for link in ls}


def _by_cause(case: Case, bad: Collection[Link]) -> dict[int | None, list[Link]]:
    """By the device that explains them. Under None are those that no one device does."""
    links = catalog.links_of(case)
    if len(bad) == len(links) > 1:
        return {None: links}
    if None in links[0]:
        return {link.devices[0]: [link] for link in bad}
    found: dict[int | None, list[Link]] = {}
    for device in range(len(links)):
        before, into, out, after = (links[(device + k) % len(links)] for k in (-2, -1, 0, 1))
        if into in bad and out in bad and before not in bad and after not in bad:
            found[device] = [into, out]
    rest = [link for link in bad if not any(link in own for own in found.values())]
    return found | ({None: rest} if rest else {})


def _named(links: Sequence[Link]) -> str:
    if len(links) > _LINKS_NAMED:
        return f"{links[0]} and on {len(links) - 1} more links"
    return listed(list(map(str, links)))
