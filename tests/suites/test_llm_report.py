"""The llm suite in the report, from made-up records."""

import csv
from dataclasses import replace

import pytest

import llm_site
from gresbench import cli
from gresbench.core.case import CEILING, make_case
from gresbench.report import answers, columns, page, tables, terminal
from gresbench.report.public.measured import record as published
from gresbench.report.public.names import Names
from gresbench.results import records
from gresbench.suites.hardware.options import HardwareOptions
from gresbench.suites.llm import figures, labels, report
from gresbench.views.rows import rows_of
from helpers import a_record, table
from llm_site import GIB, a_case

OWN_SHAPE = "24x2048x16x8x128x8192x50000-tied"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    return tables.build(llm_site.write(tmp_path_factory.mktemp("site"), *llm_site.usual()))


def row(built, name, **wanted):
    (found,) = (r for r in rows_of(built.by_name()[name]) if wanted.items() <= r.items())
    return found


def on_a100(run, outcomes):
    each = (("a100", case, outcome) for case, outcome in outcomes.items())
    return tables.build(llm_site.write(run, *each, repeats=1))


def test_each_target_has_its_largest_model_and_what_stopped_the_next(site):
    found = {
        (r["mode"], r["target"]): (r["model"], r["devices"], r["batch_size"], r["next_size"])
        for r in rows_of(site.of_suites["llm_largest"])
    }
    too_large, untried = "too large by the estimate", "Llama 3B: not tried; Llama 8B:"
    assert found == {
        ("training", "a100"): ("llama_8b", 4, 1, "Llama 70B: not tried"),
        ("training", "h100"): ("llama_70b", 32, 1, "No larger model was tried"),
        ("training", "l4"): ("llama_1b", 1, 1, f"{untried} out of memory on 4 devices"),
        ("training", "slice"): (None, None, None, f"Llama 1B: {too_large} on 1 device"),
        ("inference", "a100"): (
            *("llama_8b", 1, 32),
            "Llama 70B: no figure on 4 devices (it ran out of time), so it may fit",
        ),
        ("inference", "h100"): ("llama_70b", 4, 1, "No larger model was tried"),
        ("inference", "l4"): ("llama_8b", 1, 1, f"Llama 70B: {too_large} on 4 devices"),
        ("inference", "slice"): ("llama_1b", 1, 1, f"{untried} {too_large} on 1 device"),
    }


def test_replicas_and_a_missing_precision_say_nothing_of_a_models_room(tmp_path):
    built = on_a100(
        tmp_path,
        {
            a_case("llama_70b", "inference", devices=8, batch=32): "oom",
            a_case("llama_70b", "inference", devices=8, precision="fp8"): "unsupported",
        },
    )
    stop = "Llama 70B: out of memory on 1 device for each copy at batch 32"
    assert row(built, "llm_largest")["next_size"] == stop
    assert answers.headline(built) == [
        "Nothing was measured.",
        "Largest model served, of those tried: none on a100.",
    ]
    assert dict(figures.draw(built))["llm_models"] is not None


def test_a_million_tokens_cost_all_devices_time_and_energy(site):
    found = row(site, "llm_largest", target="a100", mode="training")
    seconds = 1e6 / 10_000
    assert found["cost_per_million"] == pytest.approx(4 * 1.8 * seconds / 3600, rel=1e-3)
    assert found["kwh_per_million"] == pytest.approx(4 * 0.360 * seconds / 3600, rel=1e-3)
    for name in ("cost_per_million", "kwh_per_million"):  # 4.30 x 1% / sqrt(3)
        ends = [found[f"{name}_ci_{end}"] / found[name] for end in ("low", "high")]
        assert ends == pytest.approx([0.9755, 1.0252], abs=1e-3)


def test_the_tables_have_the_peak_used_and_the_fullest_repeat_beside_the_estimate(site):
    found = row(site, "llm_training", target="h100", model="llama_8b", devices=4)
    assert (found["mfu"], found["peak_tflops"]) == (pytest.approx(0.395, abs=1e-3), 989)
    assert (found["used_memory_bytes"], found["estimated_memory_bytes"]) == (43 * GIB, 45 * GIB)
    assert found["tokens_per_device"] == pytest.approx(found["throughput"] / 4)
    on_slice = row(site, "llm_inference", target="slice")
    assert on_slice["tpot_ms_ci_low"] < on_slice["tpot_ms"] < on_slice["tpot_ms_ci_high"]
    assert on_slice["bandwidth_share"] is on_slice["kwh_per_million"] is None

    assert list(site.measurements.columns) == columns.MEASUREMENTS
    one = row(site, "measurements", target="h100", model="llama_70b", devices=8, repeat=2)
    assert (one["tensor_parallel"], one["global_batch_size"], one["sharding"]) == (4, 2, None)
    assert one["used_memory_bytes"] == 42 * GIB
    assert one["latency_ms"] == pytest.approx(one["ttft_ms"] + 127 * one["tpot_ms"])


@pytest.mark.slow
def test_the_terminal_and_the_summary_give_the_answer_and_each_metric_once(site, tmp_path, capsys):
    terminal.show(site, None, tmp_path, details=True)
    page.write(site, tmp_path)
    for text in (capsys.readouterr().out, (tmp_path / "summary.md").read_text()):
        text = " ".join(text.split())
        for said in (
            "Largest model trained, of those tried: Llama 70B on h100; Llama 8B on a100; "
            "Llama 1B on l4; none on slice.",
            *("Llama 8B: out of memory on 4 devices", "0.200 EUR", "6N + 12LdS", "of 989"),
            "a fixed batch, not a server",
        ):
            assert said in text
        assert "Other metrics" not in text
    assert "ttft_ms" in set(site.metric_summary["metric"])


def test_cases_in_words():
    def words(case):
        label = labels.label(case)
        return ", ".join([label.work, label.precision, label.data, *label.options])

    assert words(a_case("llama_8b")) == "Llama 8B training, bf16, 8,192 tokens, fully sharded"
    assert words(a_case("mine", shape=OWN_SHAPE, sharding="none", gradient_accumulation=4)) == (
        "mine (1.6B) training, bf16, 8,192 tokens, not sharded, 4 batches an update"
    )
    assert words(a_case("llama_tiny", "inference", devices=2, tensor_parallel=2, steps=3)) == (
        "Llama tiny inference, bf16, 1,024 tokens in and 128 out, tensor parallel 2, compiled, "
        "3 steps"
    )


def test_a_tensor_parallel_series_starts_at_its_degree_and_fp8_is_held_against_bf16(site):
    point = row(site, "scaling", model="llama_70b", devices=8)
    assert (point["baseline_devices"], point["efficiency"]) == (4, pytest.approx(0.75))
    assert "replicas" in row(site, "findings", kind="poor_scaling", target="h100")["try"]
    gain = row(site, "precision", precision="fp8")
    assert (gain["reference_precision"], gain["ratio"]) == ("bf16", pytest.approx(0.95))
    assert "input" not in row(site, "findings", kind="no_precision_gain")["try"]


def test_ceilings_judge_neither_masked_attention_nor_sharding_as_an_all_reduce(tmp_path):
    long = {"model": "llama_1b", "sequence_length": 65_536}
    one, two = (llm_site.record_of("a100", a_case(**long, devices=n), 10_000) for n in (1, 2))
    alike = {key: getattr(one, key) for key in ("target", "environment", "environment_id")}
    for model, devices, rate, options in (
        ("gemm", 1, 280_000, HardwareOptions()),
        ("all_reduce", 2, 100, HardwareOptions(size="1G")),
    ):
        case = make_case(
            suite="hardware",
            framework="pytorch",
            model=model,
            mode=CEILING,
            precision="bf16",
            data="synthetic",
            batch_size=1,
            devices=devices,
            unit="GB/s",
            options=options,
        )
        records.write(a_record(case, rate=rate, **alike), tmp_path)
    for record in (one, two):
        records.write(record, tmp_path)
    built = tables.build(tmp_path)

    assert row(built, "llm_training", devices=1)["mfu"] > 1
    share = row(built, "summary", case=one.case.name)["share_of_ceiling"]
    assert share == pytest.approx(10_000 * (7.415e9 + 12.885e9) / 280e12, rel=1e-3)
    assert "suspect" not in set(built.findings["kind"])
    finding = row(built, "findings", kind="poor_scaling")
    assert "gradients" not in finding["finding"]
    assert "gradient_accumulation" in finding["try"]


def test_the_tiny_model_on_a_cpu_is_marked_as_both_and_has_no_interval_from_one_repeat(tmp_path):
    record = llm_site.record_of("slice", a_case("llama_tiny"), 900)
    records.write(
        replace(record, environment=record.environment | {"device_kind": "cpu"}), tmp_path
    )
    built = tables.build(tmp_path)
    assert answers.of_suites(built) == [
        "Largest model trained, of those tried: Llama tiny on slice (CPU)."
    ]
    assert "llama_tiny is a smoke test" in built.target_caveats()[0]
    assert row(built, "llm_largest")["ci_low"] is None


def test_a_rate_that_is_low_for_a_known_cause_has_a_note():
    def notes(retries=0, **keys):
        record = llm_site.record_of("h100", a_case("llama_1b", **keys), 900)
        record.result["allocation_retries"] = retries
        return " ".join(report.SECTIONS.notes(record))

    assert notes() == notes(precision="fp8", compile=True) == ""
    assert "set `compile: true`" in notes(precision="fp8")
    assert "free its cached memory" in notes(retries=1)


@pytest.mark.slow
def test_imported_rows_and_a_later_releases_model_are_listed_but_never_the_largest(tmp_path):
    run = tmp_path / "run"
    known = llm_site.record_of("a100", a_case("llama_1b"), 10_000)
    records.write(known, run)
    records.write(replace(known, case=known.case.varied(model="llama_405b")), run)
    typed = {"suite": "llm", "model": "llama_70b", "mode": "training", "target": "a100"}
    typed |= {"devices": 8, "throughput": 50, "unit": "tokens/s"}
    with (path := tmp_path / "typed.csv").open("w") as file:
        csv.writer(file).writerows([typed, typed.values()])
    assert cli.main(["import", str(path), "--into", str(run)]) == 0
    built = tables.build(run)
    assert set(built.of_suites["llm_training"]["model"]) == {"llama_1b", "llama_405b", "llama_70b"}
    assert row(built, "llm_largest")["model"] == "llama_1b"
    terminal.show(built, run, tmp_path)


def test_a_public_record_keeps_the_catalogs_case_and_every_figure(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    names = Names(private=(), targets=(), keep=(), hide=())
    split = {"devices": 8, "tensor_parallel": 2, "compile": True}
    for case in (
        a_case("llama_8b", "inference", **split),
        a_case(
            "llama_70b",
            **split,
            sharding="node",
            activation_checkpointing="selective",
            gradient_accumulation=2,
        ),
    ):
        private = llm_site.record_of("h100", case, 1000)
        public = published(private, names)
        for part in ("case", "metrics", "result", "observed"):
            assert getattr(public, part) == getattr(private, part)


@pytest.mark.slow
def test_a_public_report_ranks_a_config_json_by_its_size_without_its_name(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    outcomes = {a_case("llama_1b"): 9000, a_case("zqxsecret", shape=OWN_SHAPE): 7000}
    on_a100(run := tmp_path / "run", outcomes | {a_case("llama_3b"): "oom"})
    assert cli.main(["report", str(run), "--public"]) == 0
    files = [path for path in (run / "public").rglob("*") if path.is_file()]
    assert not [path for path in files if b"zqxsecret" in bytes(path) + path.read_bytes()]
    (largest,) = table(run / "public", "llm_largest")
    assert largest["title"].endswith("(1.6B)")
    assert largest["next_size"] == "Llama 3B: out of memory on 1 device"
    assert (largest["cost_per_million"], largest["throughput"]) == ("", "6930")
    assert (run / "public/figures/llm_models.png").exists()
