"""Which jobs a target's keys give, and which nodes those get."""

import random
from collections import Counter
from pathlib import Path

import pytest
import yaml

from gresbench.config.load import load, validate
from gresbench.core.errors import InputError
from gresbench.core.jobs import Target
from gresbench.planning import make_plan, pending_jobs
from gresbench.report import tables
from gresbench.report.public import copies
from gresbench.results import records
from gresbench.slurm import cluster, placement, pools, rerouting, resources, topology
from gresbench.slurm.placement import HeldNodes, NodeRequest
from helpers import ROOT, a_case, a_record, plan_of

NODES = cluster.parse(
    "n[1-3]|gpu|gpu:a100:4|32|256000|ib|idle|infinite|up\n"
    "n4|gpu|gpu:a100:2|32|256000|ib|mixed|infinite|up",
    "",
)
GPU = {"partition": "gpu", "gpu_type": "a100"}
LENET = {"model": "lenet", "batch_size": 4}


def planned(target, benchmark=LENET, **config):
    given = {"targets": {"t": GPU | target}, "benchmarks": [benchmark], "repeats": 1, **config}
    return make_plan(validate(given, "config.yaml"), on_slurm=True, survey=lambda: NODES)


def test_several_nodes_use_the_largest_count_and_join_the_same_series():
    cases = planned({"devices_per_node": [1, 4], "nodes": [1, 2, 3]}).cases.values()
    assert [(case.devices, case.nodes) for case in cases] == [(1, 1), (4, 1), (8, 2), (12, 3)]
    assert len({case.series for case in cases}) == 1
    (in_one,) = planned({"devices_per_node": 8}).cases
    assert in_one not in {case.id for case in cases}, "8 GPUs in one node are another case"


def test_a_job_across_nodes_asks_for_each_nodes_share():
    plan = planned({"devices_per_node": 4, "nodes": 2, "mem_per_device": "1G"})
    assert resources.for_measuring(plan, *plan.jobs.values()).options() == [
        *("--partition=gpu", "--time=20", "--nodes=2", "--ntasks=2", "--gres=gpu:a100:4"),
        *("--cpus-per-task=16", "--mem=4096", "--ntasks-per-node=1"),
    ]


def test_what_cannot_span_nodes_is_skipped_and_the_plan_says_so():
    plan = planned({"nodes": [1, 2]}, LENET | {"mode": "inference"})
    assert [case.nodes for case in plan.cases.values()] == [1]
    assert "skips 2 nodes, since `mode: inference` uses one node" in plan.notes[0]


def test_each_device_holds_a_whole_node_and_takes_its_gpus_in_turn():
    plan = planned({"each_device": True, "nodelist": "n[3-4]"})
    assert [(job.hosts, job.devices, len(job.keys)) for job in plan.jobs.values()] == [
        (["n3"], 4, 4),
        (["n4"], 2, 2),
    ]
    assert [plan.time_limit(job) for job in plan.jobs.values()] == [50, 30]


def test_repeats_are_interleaved():
    plan = planned({"devices_per_node": [1, 2]}, repeats=2)
    assert [(job.repeat, job.devices) for job in plan.jobs.values()] == [
        (1, 1),
        (1, 2),
        (2, 1),
        (2, 2),
    ]


def test_same_hosts_as_pairs_repeats_and_sends_further_ones_round(tmp_path):
    old = Target("t", "gpu", [1], partition="gpu")
    for repeat, node in ((1, "n3"), (2, "n1")):
        record = a_record(a_case(precision="tf32"), target=old, repeat=repeat, host=f"{node}.site")
        records.write(record, tmp_path)
    plan = planned({}, repeats=3, same_hosts_as=str(tmp_path))
    assert [job.hosts for job in plan.jobs.values()] == [["n3"], ["n1"], ["n3"]]
    with pytest.raises(InputError, match="has no measurement on SLURM"):
        planned({}, same_hosts_as=str(tmp_path / "absent"))


def test_a_resolved_config_gives_the_same_jobs():
    target = {
        "nodelist": ["n[1-2]", "n4"],
        "nodes": [1, 2],
        "modules": "cuda/12",
        "each_node": True,
    }
    plan = planned(target, target_defaults={"account": "a", "cost_per_device_hour": 0})
    again = make_plan(validate(plan.config, ""), on_slurm=True, survey=lambda: NODES)
    assert (again.targets, again.jobs) == (plan.targets, plan.jobs)
    assert plan.targets["t"].cost_per_device_hour == 0


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"targets": {"t": {"nodes": 2}}}, "several `nodes` need SLURM"),
        ({"targets": {"t": {"each_node": True}}}, "needs a `partition`"),
        ({"targets": {"t": GPU | {"nodelist": "a;b"}}}, "is not a list of nodes"),
        ({"targets": {"t": {"modules": "--force"}}}, "one module's name"),
        ({"targets": {"t": {"container": "absent.sif"}}}, "apptainer build"),
        ({"target_defaults": {"account": "a"}}, "there is none"),
        ({"target_defaults": {"partition": "a"}}, "unknown key 'partition'"),
        ({"only_targets": "locl"}, "did you mean 'local'"),
    ],
)
def test_bad_keys_are_refused(config, message):
    with pytest.raises(InputError, match=message):
        plan_of(**config)


def test_the_users_defaults_beat_a_sites_targets_and_their_own_targets_beat_both():
    def targets(**config):
        loaded = load([], config, [ROOT / "profiles/bunya/config.yaml"])
        return make_plan(loaded, on_slurm=True).targets

    defaults = {"account": "a_x", "devices_per_node": 1}
    site = targets(target_defaults=defaults)["h100-sxm"]
    assert (site.account, site.qos, site.devices_per_node) == ("a_x", "gpu", [1])
    (user,) = targets(
        target_defaults=defaults, targets={"t": GPU | {"devices_per_node": 2}}
    ).values()
    assert (user.account, user.qos, user.devices_per_node) == ("a_x", "gpu", [2])


@pytest.mark.parametrize("site", ["m3", "wiener", "bunya"])
def test_a_site_is_one_file_that_copies_nothing_from_the_slurm_profile(site):
    (file,) = Path(ROOT, "profiles", site).iterdir()
    profile, base = (
        yaml.safe_load(path.read_text()) for path in (file, ROOT / "slurm/config.yaml")
    )
    assert all(profile[key] != base[key] for key in profile.keys() & base.keys())
    assert profile["config"]["site"]["unconfirmed"]


def test_queued_jobs_split_the_nodes_and_a_lone_one_gets_them_all():
    assert placement.assign([NodeRequest("a", 1, NODES)], []) == {"a": {"n1", "n2", "n3", "n4"}}
    both = placement.assign([NodeRequest("a", 1, NODES), NodeRequest("b", 1, NODES)], [])
    assert both == {"a": {"n1", "n2"}, "b": {"n3", "n4"}}


def test_a_repeat_waits_for_a_node_that_the_other_repeats_have_not_used():
    request = NodeRequest("a", 1, NODES, Counter(n1=1, n2=1, n3=1))
    assert placement.assign([request], []) == {"a": {"n4"}}
    assert placement.assign([request], [HeldNodes(frozenset({"n4"}))]) == {}


def test_small_jobs_do_not_starve_one_of_several_nodes():
    requests = [NodeRequest("large", 4, NODES), NodeRequest("small", 1, NODES)]
    assert placement.assign(requests, [HeldNodes(frozenset({"n1"}))]) == {}


def test_no_two_jobs_are_assigned_one_node_unless_both_share():
    chance = random.Random(0)
    for _ in range(300):
        choices = [chance.sample(NODES, chance.randint(1, 4)) for _ in range(4)]
        requests = {
            str(n): NodeRequest(
                str(n), chance.randint(1, len(pool)), pool, shares=chance.random() < 0.3
            )
            for n, pool in enumerate(choices)
        }
        assigned = placement.assign(list(requests.values()), [])
        assert "0" in assigned
        for job, nodes in assigned.items():
            assert len(nodes) >= requests[job].count
            assert nodes <= {node.name for node in requests[job].pool}
            for other in assigned.keys() - {job}:
                assert not nodes & assigned[other] or (
                    requests[job].shares and requests[other].shares
                )


def test_a_nodelist_cannot_leave_out_a_node_that_was_measured():
    plan = planned({"nodelist": "n[1-2]"})
    record = a_record(target=plan.targets["t"], host="n3")
    with pytest.raises(InputError, match="on n3, which its `nodelist` now leaves out"):
        pending_jobs(plan, {record.key: [record]})


def test_four_gpus_in_one_node_and_in_two_are_two_points_of_a_curve(tmp_path):
    sizes = ({"devices_per_node": [1, 4]}, {"devices_per_node": 2, "nodes": 2})
    cases = [case for size in sizes for case in planned(size).cases.values()]
    for case, rate in zip(cases, (100, 400, 200), strict=True):
        records.write(a_record(case, rate=rate), tmp_path)
    curve = tables.build(tmp_path).scaling
    assert curve[["devices", "nodes", "speedup"]].to_numpy().round(6).tolist() == [
        [1, 1, 1],
        [4, 1, 4],
        [4, 2, 2],
    ]


LEAVES = [frozenset({"n1", "n3"}), frozenset({"n2", "n4"})]


def test_one_switch_keeps_a_job_within_a_leaf_and_its_repeats_visit_both():
    request = NodeRequest("a", 2, NODES, leaves=LEAVES)
    assert placement.assign([request], []) == {"a": {"n1", "n3"}}, "n4 is not idle"
    assert placement.assign([request], [HeldNodes(frozenset({"n1"}))]) == {"a": {"n2", "n4"}}
    assert placement.assign([request], [HeldNodes(frozenset({"n1", "n2"}))]) == {}
    assert placement.widened(request, LEAVES[1], []) == LEAVES[0]
    assert placement.widened(request, LEAVES[1], [HeldNodes(frozenset({"n1"}))]) == LEAVES[1]
    repeat = NodeRequest("a", 2, NODES, Counter(n1=1, n3=1), leaves=LEAVES)
    assert placement.assign([repeat], []) == {"a": {"n2", "n4"}}


def test_leaves_are_read_from_trees_and_blocks():
    leaves = topology.parse(
        "SwitchName=s0 Level=0 LinkSpeed=1 Nodes=n[1-2]\n"
        "SwitchName=s1 Level=0 LinkSpeed=1 Nodes=n[2-3]\n"
        "SwitchName=top Level=1 LinkSpeed=1 Nodes=n[1-3] Switches=s[0-1]\n"
        "BlockName=b0 BlockIndex=0 Nodes=n4 BlockSize=1\n"
        "AggregatedBlock=b[0-1] BlockIndex=2 Nodes=n[4-5] BlockSize=2\n"
    )
    assert topology.switches_of(leaves, ["n2", "n3"]) == ["s1", "s1"], "n2 is under two"
    assert topology.switches_of(leaves, ["n1", "n4"]) == ["s0", "b0"]
    assert topology.switches_of(leaves, ["n1", "n5"]) is None
    with pytest.raises(pools.NoNodes, match=r"needs the site's topology\.conf"):
        topology.large_enough(topology.parse("No topology information available"), NODES, 2)


@pytest.mark.parametrize(
    ("gres", "features", "doubt"),
    [
        ("gpu:a100:4", "ib,rack7", None),
        ("gpu:a100:8", "ib", "has a100:8, unlike"),
        ("gpu:h100:4", "ib", "has h100:4, unlike"),
        ("gpu:4", "ib", "does not say which GPUs"),
        ("gpu:a100:4", "ethernet", "lacks the feature ib"),
    ],
)
def test_a_node_of_another_partition_must_be_like_one_of_the_targets(gres, features, doubt):
    (node,) = cluster.parse(f"x1|other|{gres}|32|256000|{features}|idle|infinite|up", "")
    found = rerouting.doubt(node, NODES, Target("t", "gpu", [1], **GPU))
    assert doubt in found if doubt else found is None


@pytest.mark.slow
def test_repeats_over_unequal_numbers_of_switches_are_noted_and_published_without_names(
    tmp_path, monkeypatch
):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    (case,) = planned({"nodes": 2}).cases.values()

    def store(repeat, switches):
        facts = {"nodes": ["n1", f"n{repeat + 1}"], "switches": switches}
        records.write(a_record(case, repeat=repeat, allocation=facts), tmp_path / "run")
        return tables.build(tmp_path / "run")

    store(1, ["ibsw1", "ibsw1"])
    assert "switches" not in store(2, ["ibsw2", "ibsw2"]).summary["notes"][0]
    built = store(3, ["ibsw1", "ibsw2"])
    assert built.measurements["switches"].tolist() == ["ibsw1", "ibsw2", "ibsw1,ibsw2"]
    assert "its repeats spanned 1 to 2 switches" in built.target_caveats()[0]
    (copy,), _ = copies.copy([tmp_path / "run"], tmp_path / "public")
    assert "1 to 2 switches" in tables.build(copy).summary["notes"][0]
    assert not any("ibsw" in path.read_text() for path in copy.rglob("*.json"))
