"""Two frameworks in one made-up run: side by side, and never pooled."""

import json
from dataclasses import replace

import pytest

from gresbench import cli
from gresbench.core.case import CEILING, short_hash
from gresbench.core.jobs import Target
from gresbench.report import answers, figures, page, tables, terminal
from gresbench.results import records
from helpers import a_case, a_record, table

TF, PT = "tensorflow", "pytorch"
LIBRARIES = {TF: {"tensorflow": "2.21"}, PT: {"torch": "2.13"}}
IMAGENET = {"kind": "real", "fingerprint": "f", "images": 1_281_167}


def measured(framework, rate, target="a", case=None, *, options=None, changed=None, **more):
    """Three repeats on a made-up GPU. `changed` alters the environment."""
    case = case or a_case()
    case = case.varied(framework=framework, options={**case.options, **(options or {})})
    environment = {"device_kind": "gpu", "device_name": "Made-up", "driver": "1"}
    environment |= {"framework": framework, "libraries": LIBRARIES[framework], **(changed or {})}
    more |= {"environment": environment, "environment_id": short_hash(environment), "kind": "gpu"}
    return [
        a_record(case, target=target, repeat=number, rate=rate * noise, **more)
        for number, noise in enumerate((0.999, 1, 1.001), start=1)
    ]


def ceiling(model, **parts):
    case = replace(a_case(model, mode=CEILING), suite="hardware", **parts)
    return case.varied()


def cells(frame, *names):
    frame = frame[list(names)].round(2).astype(object)
    return list(map(tuple, frame.where(frame.notna(), None).to_numpy()))


def findings(built, kind):
    return cells(built.findings[built.findings["kind"] == kind], "finding", "try")


@pytest.fixture
def both(store):
    """b is twice as fast as a in TensorFlow, and a third as fast in PyTorch."""
    a, b = (Target(name, "gpu", [1], cost_per_device_hour=1) for name in "ab")
    rates = {(TF, 1): (100, 200), (TF, 2): (190, 380), (PT, 1): (150, 50), (PT, 2): (270, 135)}
    made_up = [
        record
        for (framework, devices), pair in rates.items()
        for target, rate in zip((a, b), pair, strict=True)
        for record in measured(framework, rate, target, a_case(devices=devices))
    ]
    return store(*made_up, *measured(PT, 1, a, a_case("vgg16"), status="oom"))


def test_each_target_and_case_has_both_rates_and_their_ratio(both):
    keys = ("target", "devices", "reference_throughput", "throughput", "ratio", "verdict")
    assert cells(both.frameworks, *keys) == [
        ("a", 1, 100, 150, 1.5, "faster"),
        ("a", 2, 190, 270, 1.42, "faster"),
        ("b", 1, 200, 50, 0.25, "slower"),
        ("b", 2, 380, 135, 0.36, "slower"),
    ]
    assert both.frameworks.eval("ci_low <= ratio <= ci_high").all()
    assert both.frameworks["differences"].isna().all()


def test_means_titles_and_curves_stay_within_a_framework(both):
    assert cells(both.overall, "framework", "target", "geometric_mean") == [
        (TF, "b", 2),
        (PT, "b", 0.33),
    ]
    scaled = both.scaling.query("target == 'a' and devices == 2")
    assert cells(scaled, "framework", "efficiency") == [(TF, 0.95), (PT, 0.9)]
    assert [line.split(" (95%")[0] for line in answers.headline(both)] == [
        "cnn in TensorFlow: b runs at 2.00x the rate of a",
        "cnn in PyTorch: b runs at 0.33x the rate of a",
        "PyTorch runs at 0.25x to 1.50x the rate of TensorFlow on the same target "
        "(4 comparisons). It is faster in 2 and slower in 2.",
        "Lowest cost in TensorFlow: b.",
        "Lowest cost in PyTorch: a.",
    ]


def test_people_read_the_frameworks_titles_and_no_second_environment(both, tmp_path, capsys):
    page.write(both, tmp_path)
    terminal.show(both, tmp_path, tmp_path)
    html, markdown = ((tmp_path / name).read_text() for name in ("report.html", "summary.md"))
    for text in (html, markdown, capsys.readouterr().out):
        assert "PyTorch runs at 0.25x to 1.50x" in text
        for unwanted in ("framework=", "environments", *both.summary["environment_id"]):
            assert unwanted not in text
    assert '<section id="frameworks">' in html
    assert "batch 4, 1 GPU, images/s) | a | 100 | 150 | ▲ 1.50x" in markdown


def test_the_bars_of_one_case_are_neighbours_and_each_framework_has_its_hatch(both):
    (axes,) = figures.throughput(both).axes
    assert [round(bar.get_width()) for bar in axes.patches[:4]] == [100, 200, 150, 50]
    assert [bool(bar.get_hatch()) for bar in axes.patches[:4]] == [False, False, True, True]
    ticks = [tick.get_text().split(",")[0] for tick in axes.get_yticklabels()]
    assert ticks == ["TensorFlow", "PyTorch"] * 2


@pytest.mark.parametrize("framework", [TF, PT])
def test_one_framework_has_no_comparison(store, tmp_path, framework):
    built = store(*measured(framework, 100), *measured(framework, 200, "b"))
    tables.write(built, tmp_path)
    page.write(built, tmp_path)
    assert not (tmp_path / "tables/frameworks.csv").exists()
    (line,) = answers.headline(built)
    assert line.startswith("cnn: b runs at 2.00x")
    markdown = (tmp_path / "summary.md").read_text()
    prose = "".join(line for line in markdown.splitlines() if "driver" not in line)
    assert (prose.count("TensorFlow"), prose.count("PyTorch")) == (0, framework == PT)


def test_a_case_meets_the_most_similar_one_and_what_differs_is_said(store):
    built = store(*measured(TF, 200, options={"xla": True}), *measured(PT, 110))
    keys = ("reference_throughput", "throughput", "differences")
    assert cells(built.frameworks, *keys) == [(200, 110, "only TensorFlow is compiled (xla)")]
    assert answers.headline(built)[-1].endswith("Note that only TensorFlow is compiled (xla).")

    built = store(
        *measured(TF, 100),
        *measured(TF, 90, options={"all_reduce": "copy"}),
        *measured(PT, 220, options={"compile": True}),
        *measured(PT, 5, options={"optimizer": "adam"}),
    )
    assert set(cells(built.frameworks, *keys)) == {
        (100, 110, None),
        (200, 220, None),
        (90, 110, "TensorFlow has all_reduce=copy"),
    }


def test_other_targets_and_other_data_are_not_compared(store):
    real = a_case(data="imagenet")
    built = store(
        *measured(TF, 100),
        *measured(PT, 100, "b"),
        *measured(TF, 100, case=real, dataset=IMAGENET),
        *measured(PT, 100, case=real, dataset=IMAGENET | {"fingerprint": "other"}),
    )
    assert built.frameworks.empty
    assert answers.on_frameworks(built)[0].startswith("The frameworks are not compared")


def test_a_real_change_of_environment_still_shows(store):
    newer = [replace(r, repeat=r.repeat + 3) for r in measured(PT, 120, changed={"driver": "2"})]
    built = store(*measured(TF, 100), *measured(PT, 110), *newer)
    assert "2 environments" in built.caveats()[-1]
    assert cells(built.frameworks, "ratio", "differences") == [
        (1.1, None),
        (1.2, "driver 2 in PyTorch, 1 in TensorFlow"),
    ]


def test_a_share_is_of_the_same_frameworks_ceiling(store):
    def shares(*made_up):
        return dict(cells(store(*made_up).summary.query("suite == 'cnn'"), *keys))

    keys, flops = ("framework", "share_of_ceiling"), {"found": {"flops_per_sample": 1e9}}
    work = [*measured(TF, 100, **flops), *measured(PT, 100, **flops)]
    assert shares(*work, *measured(TF, 200, case=ceiling("gemm"))) == {TF: 0.5, PT: None}
    assert shares(*measured(PT, 400, case=ceiling("gemm"))) == {TF: 0.5, PT: 0.25}


@pytest.mark.parametrize("exchange", ["nccl", "gloo"])
def test_the_exchange_is_sized_by_the_bytes_that_were_sent(store, exchange):
    seen = {"exchange": exchange, "parameters": 25_000_000, "gradient_bytes": 100_000_000}
    built = store(
        *measured(PT, 100, case=a_case(precision="fp16")),
        *measured(PT, 120, case=a_case(precision="fp16", devices=2), seen=seen),
        *measured(PT, 10, case=ceiling("all_reduce", devices=2, options={"size": "64M"})),
    )
    assert "100 MB of gradients take 10.0 ms" in findings(built, "poor_scaling")[0][0]


@pytest.mark.parametrize(("framework", "option"), [(TF, "`xla`"), (PT, "`compile`")])
def test_a_remedy_names_the_frameworks_own_key(store, framework, option):
    built = store(
        *measured(framework, 100), *measured(framework, 90, case=a_case(precision="fp16"))
    )
    assert option in findings(built, "no_precision_gain")[0][1]


def test_waiting_for_input_gives_one_finding_with_or_without_a_twin(store, tmp_path):
    def real(target, share):
        found = {"input_wait_share": share, "input_bound": share > 0.1}
        case = a_case(data="imagenet")
        return measured(PT, 600, target, case, dataset=IMAGENET, found=found, seen={"cpus": 2})

    decode = measured(PT, 300, case=ceiling("decode", data="imagenet"), dataset=IMAGENET)
    built = store(*real("a", 0.4), *real("fed", 0.01), *decode)
    ((sentence, remedy),) = findings(built, "input_bound")
    assert "waited for input for 40% of the timed window" in sentence
    assert "needs 4 cores to be fed; the job had 2" in sentence
    assert "cpus_per_device" in remedy
    assert {"input_wait_share", "input_bound"} <= set(built.measurements)
    tables.write(built, tmp_path)
    rows = table(tmp_path, "measurements")
    assert {(row["input_wait_share"], row["input_bound"]) for row in rows} == {
        ("0.4", "True"),
        ("0.01", "False"),
        ("", ""),
    }

    ((sentence, _),) = findings(store(*measured(PT, 1000)), "input_bound")
    assert "60% of its synthetic twin" in sentence
    assert "40% of the timed window" in sentence


def test_imported_frameworks_have_their_own_means_and_meet_no_measured_case(store, tmp_path):
    store(*measured(TF, 100))
    (tmp_path / "old.csv").write_text(
        "model,mode,gpu,devices,framework,images/s\n"
        "lenet,training,K80,1,pytorch,10\nlenet,training,P100,1,pytorch,20\n"
        "lenet,training,K80,1,mxnet,10\nlenet,training,P100,1,mxnet,40\n"
    )
    assert cli.main(["import", str(tmp_path / "old.csv"), "--into", str(tmp_path)]) == 0
    built = tables.build(tmp_path, reference=store().summary["target"].iloc[1])
    assert cells(built.overall, "framework", "geometric_mean") == [(PT, 2), ("mxnet", 4)]
    assert built.frameworks.empty
    assert [line.split(":")[0] for line in answers.headline(built)[:2]] == [
        "cnn in PyTorch",
        "cnn in MXNet",
    ]


def test_a_public_copy_has_the_same_comparison(both, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    flags = ["--public", "--tables-only", "--keep", "Made-up"]
    assert cli.main(["report", str(tmp_path), *flags]) == 0
    assert tables.build(tmp_path / "public").frameworks.equals(both.frameworks)


@pytest.fixture
def gate(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(command, **folders):
        for name, made_up in folders.items():
            for record in made_up:
                records.write(record, tmp_path / name)
        return cli.main(command.split()), "".join(capsys.readouterr())

    return run


def test_compare_holds_each_framework_against_itself(gate, tmp_path):
    newer = {"driver": "2", "libraries": {"torch": "2.14"}}
    code, text = gate(
        "compare old new",
        old=measured(TF, 100) + measured(PT, 200),
        new=measured(TF, 100, changed={"driver": "2"}) + measured(PT, 150, changed=newer),
    )
    result = json.loads((tmp_path / "new/compare.json").read_text())
    assert code == 1
    assert {c["case"].endswith("pytorch"): c["verdict"] for c in result["cases"]} == {
        False: "pass",
        True: "regression",
    }
    assert [(c["framework"], c["what"], c["before"], c["after"]) for c in result["changes"]] == [
        (None, "driver", ["1"], ["2"]),
        (PT, "library: torch", ["2.13"], ["2.14"]),
    ]
    assert "a, PyTorch: library: torch: 2.13 -> 2.14" in text
    assert "PyTorch on a: 200 -> 150" in text


def test_compare_refuses_runs_of_different_frameworks(gate):
    code, text = gate("compare old new", old=measured(TF, 100), new=measured(PT, 100))
    assert code == 2
    assert "only within its framework" in text


def test_accept_finds_peers_within_a_framework(gate):
    def fleet(framework, *rates):
        hosts = {f"gpu{number}": rate for number, rate in enumerate(rates)}
        return [r for h, v in hosts.items() for r in measured(framework, v, host=h, on_node=h)]

    code, text = gate("accept good", good=fleet(TF, 100, 100, 100) + fleet(PT, 200, 200, 200))
    assert code == 0
    assert "libraries differ" not in text
    code, text = gate("accept bad", bad=fleet(TF, 100, 100, 100) + fleet(PT, 200, 200, 150))
    assert code == 1
    assert "at worst 25.0% slower, in LeNet training, fp32, batch 4, 1 GPU, PyTorch" in text
