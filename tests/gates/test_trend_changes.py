"""What `trend` says changed, on made-up records."""

from delivery import card, measured
from gresbench.gates import trend_changes
from gresbench.results.measurement import of_record


def node(host, watts=700.0, **facts):
    gpus = [card(host, 0) | {"power_limit_watts": watts}]
    return of_record(measured(host, 100, hardware=[{"name": host, "gpus": gpus, **facts}]))


def said(*runs, before=0, end=1):
    return [change.described for change in trend_changes.between(runs, before, end)]


def test_a_mixed_fleet_hides_no_change_and_its_nodes_are_named():
    was = [node("gpu01", 500.0), node("gpu02"), node("gpu03")]
    now = [node("gpu01", 500.0), node("gpu02", 500.0), node("gpu03")]
    assert said(was, now) == ["power limit (W): 700.0 -> 500.0, on gpu02"]


def test_a_node_that_was_busy_is_held_against_its_last_run():
    runs = [node("gpu01"), node("gpu02")], [node("gpu01")], [node("gpu01"), node("gpu02", 500.0)]
    assert said(*runs, before=1, end=2) == ["power limit (W): 700.0 -> 500.0, on gpu02"]


def test_the_likeliest_causes_come_first():
    was = node("gpu01", memory_bytes=1001, python="3.11.1", kernel="5.14")
    now = node("gpu01", 500.0, memory_bytes=1000, python="3.11.2", kernel="5.15")
    assert said([was], [now])[:2] == ["power limit (W): 700.0 -> 500.0", "kernel: 5.14 -> 5.15"]


def test_a_node_that_joined_is_no_change():
    assert said([node("gpu01")], [node("gpu01"), node("gpu02", 500.0)]) == []
