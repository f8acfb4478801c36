"""A run that failed on every node for one cause is told once, with the log to read."""

import json
import random
from dataclasses import replace
from pathlib import Path

import pytest

import health_site
from delivery import CASE, measured, nodes, write
from gresbench import cli
from gresbench.core.jobs import log_of
from gresbench.report import tables
from gresbench.results.endings import DISK_FULL, MAKE_ROOM
from helpers import a_case, flat
from made_up_links import TARGET, of_pairs, with_node

CAUSE = "the worker did not start: ModuleNotFoundError: No module named 'numpy'"
HOSTS = [f"gpu{number:02}" for number in range(1, 5)]
CONTRACT = "- {case: resnet50, at_least: 9500}\n- {case: node_pair, at_least: 40}"


def failed(host, message=CAUSE, **more):
    return measured(host, 1, **{"status": "failed", "message": message, "hardware": None} | more)


def all_failed():
    pairs = of_pairs(4, lambda _: "failed", message=CAUSE, job="pair")
    hosts = sorted({host for record in pairs for host in record.nodes})
    return [
        *(failed(host.replace("n", "gpu"), target=TARGET, on_node=host) for host in hosts),
        *pairs,
    ]


@pytest.fixture
def accept(tmp_path, monkeypatch, capsys):
    """Gives the exit code, the text, the page and each unit's verdict."""
    monkeypatch.chdir(tmp_path)
    Path("contract.yaml").write_text(CONTRACT)

    def run(made, *more, has_logs=True):
        for record in made * has_logs:
            log = Path("run", log_of(record.plan, record.target.name, record.job))
            log.parent.mkdir(parents=True, exist_ok=True)
            log.touch()
        code = cli.main(["accept", str(write(Path("run"), made)), *more])
        units = json.loads(Path("run/accept.json").read_text())["units"]
        page = Path("run/accept.html").read_text()
        return code, capsys.readouterr().out, page, [unit["verdict"] for unit in units]

    return run


def test_nodes_with_one_cause_are_one_entry_that_names_the_log(accept):
    code, text, page, verdicts = accept(all_failed(), "--require=contract.yaml")
    assert (code, verdicts) == (3, ["unmeasured"] * 4)
    assert "Not measured in full; read the log, fix the cause, and then start" in text
    assert "  n[00-03] (new): ResNet-50 training, fp16, batch 256, 1 GPU" in text
    assert "10 measurements gave no figure" in text
    for said in (text, page):
        assert said.count("failed in all 6 pairs that ran") == 1
        assert said.count("requirement 2 could not be tested") == 1
        assert said.count("ModuleNotFoundError") == 2  # for the nodes, and for the pairs
        assert "run/logs/001-0000/new/job.log" in said
        assert "run/logs/001-0000/new/pair.log" in said
        assert "at least 9,500 images/s" in said
        assert "repeats" not in flat(said).lower()


def test_no_node_passes_if_only_its_pairs_failed(accept):
    sound = [
        measured(f"gpu{number:02}", 100, repeat=repeat, target=TARGET, on_node=f"n{number:02}")
        for number in range(4)
        for repeat in (1, 2, 3)
    ]
    code, text, _, verdicts = accept([*sound, *of_pairs(4, lambda _: "timeout")])
    assert (code, verdicts) == (3, ["undecided"] * 4)
    assert "n[00-03] (new): The all-reduce between two nodes ran out of time in all 6" in text


def test_the_report_has_one_finding_if_every_pair_failed(tmp_path):
    [finding] = tables.build(write(tmp_path, all_failed())).findings.to_dict("records")
    assert finding["finding"].startswith("n[00-03]: The all-reduce between two nodes failed in all")
    assert (finding["kind"], finding["hosts"]) == ("possible_fault", "n00 n01 n02 n03")
    assert finding["try"].startswith("Read the log")


def test_partners_with_one_outcome_are_listed_together(accept):
    _, text, _, _ = accept(of_pairs(4, with_node("n00", "failed")))
    assert "The all-reduce between two nodes failed with n01, n02 and n03." in text


def test_a_log_that_is_not_there_is_not_named(accept):
    _, text, page, _ = accept(all_failed(), has_logs=False)
    assert ".log" not in text + page


def test_messages_that_differ_only_in_host_and_job_are_one_cause(accept):
    made = [failed(host, f"SLURM job {job} lost {host}") for job, host in enumerate(HOSTS[:3])]
    _, text, _, _ = accept([*made, failed("gpu04")])
    assert "gpu[01-03] (h100), such as gpu01: " in text
    assert "  gpu04 (h100): " in text


def test_gpus_with_one_cause_are_one_entry(accept):
    made = [failed(host, device=device) for host in HOSTS for device in (0, 1)]
    _, text, page, verdicts = accept([*made, failed("gpu04", "another cause", device=2)])
    assert verdicts == ["unmeasured"] * 9
    assert "gpu[01-04] devices 0 and 1 (h100): " in text
    assert "gpu04 device 2 (h100): " in text
    assert "gpu[01-04], devices 0 and 1" in page


def test_failed_nodes_are_apart_only_to_name_their_gpus(accept):
    named = [measured(host, 1, status="failed", message=CAUSE) for host in HOSTS[2:]]
    code, text, _, _ = accept([*map(failed, HOSTS[:2]), *named, *nodes(100, first=5)])
    places = [line.split()[0] for line in text.splitlines() if CAUSE in line]
    assert (code, places) == (1, ["gpu[01-02]", "gpu03", "gpu04"])


def test_cases_across_nodes_with_one_cause_are_one_line(accept):
    cases = [a_case(model).varied(devices=2, nodes=2) for model in (CASE.model, "vgg16")]
    made = [failed("gpu01", case=c, on_node=None, allocation={"nodes": HOSTS[:2]}) for c in cases]
    _, text, _, _ = accept(made)
    assert f"and 1 other case on h100: 2 measurements failed ({CAUSE})" in text


def test_a_node_that_only_stopped_early_needs_no_repair(accept):
    _, text, _, _ = accept([measured("gpu01", 1, status="incomplete")])
    assert "Not measured in full; start the run again:" in text


@pytest.mark.parametrize(
    ("changes", "note"),
    [
        ({"exclusive": True}, "4 GPUs on each node, one by one. Any further GPUs were not tested"),
        ({"exclusive": False}, "covers only the GPUs that the jobs got"),
        ({"exclusive": True, "devices_per_node": [4, 8]}, "covers only the GPUs that the jobs got"),
    ],
)
def test_the_note_on_single_gpus_says_what_the_burn_covered(accept, changes, note):
    target = replace(health_site.TARGET, **changes)
    burn = replace(health_site.burn("gpu01", 1, random.Random(0)), target=target)
    _, text, _, _ = accept([burn, measured("gpu01", 100, target=target)])
    assert note in text


@pytest.mark.parametrize(
    ("seconds", "span"),
    [
        ((60, 61), "60 to 61 seconds"),
        ((60, 60.5), "60 seconds"),
        ((90, 200), "90 seconds to 3 minutes"),
        ((0.5, 2), "under a second to 2 seconds"),
    ],
)
def test_the_length_of_the_load_names_a_unit_once(accept, seconds, span):
    made = [measured(host, 512 / s) for host, s in zip(HOSTS, seconds, strict=False)]
    assert f"lasted {span}." in accept(made)[1]


def test_a_case_that_no_node_supports_is_not_counted_as_lost(accept):
    refused = [failed(host, case=a_case("vgg16"), status="unsupported") for host in HOSTS]
    across = CASE.varied(devices=2, nodes=2)
    lost = failed("gpu01", case=across, on_node=None, allocation={"nodes": HOSTS[:2]})
    _, text, _, _ = accept([*nodes(100, 100, 100, 100), *refused, lost])
    assert " 1 measurement gave no figure" in text


def test_a_node_with_a_second_cause_has_its_own_entry(accept):
    second = [failed(host, case=a_case("vgg16")) for host in HOSTS[:3]]
    second.append(failed("gpu04", "uncorrectable ECC error", case=a_case("vgg16")))
    _, text, _, _ = accept([*map(failed, HOSTS), *second])
    (line,) = (line for line in text.splitlines() if "ECC" in line)
    assert line.startswith("  gpu04 (h100): ")
    assert "  gpu[01-03] (h100): " in text


def test_nodes_whose_pairs_failed_are_sent_to_the_log(accept):
    pairs = of_pairs(4, lambda _: "failed", message=CAUSE, job="pair")
    _, text, _, _ = accept(pairs, "--require=contract.yaml")
    assert "Not measured in full; read the log, fix the cause" in text


def test_every_gate_says_to_make_room_on_a_full_disk(accept, capsys):
    _, text, _, _ = accept(of_pairs(4, lambda _: "failed", message=DISK_FULL))
    assert MAKE_ROOM in text
    write(Path("before"), [measured("gpu01", 100, repeat=repeat) for repeat in (1, 2, 3)])
    write(Path("after"), [failed("gpu01", DISK_FULL, repeat=repeat) for repeat in (1, 2, 3)])
    for gate in ("compare", "trend"):
        assert cli.main([gate, "before", "after"]) == 3
        assert MAKE_ROOM.removesuffix(".") in capsys.readouterr().out


def test_health_tests_outside_the_contract_are_counted_and_not_spelled_out(accept):
    burn = health_site.burn("gpu01", 1, random.Random(0))
    _, text, _, _ = accept([burn, measured("gpu01", 100)], "--require=contract.yaml")
    assert "no requirement covers the rate of 1 health test, so" in text
    assert "case: health/burn" not in text
