"""The terminal's one screen, on made-up runs. No figure here was measured."""

import itertools
import random
import re

import pytest
from rich.cells import cell_len

import fleet
import health_site
import llm_site
import purchase_site
from gresbench import cli
from gresbench.report import tables, terminal
from gresbench.report.terminal import screen
from gresbench.results import records
from helpers import a_case, a_record, flat

WORKLOADS = {
    "cnn": ("resnet50", "vgg16"),
    "transformer": ("bert_base", "gpt2_124m"),
    "custom": ("a_model_of_the_physics_department_with_a_long_name",),
    "command": ("gromacs",),
}
HOT = [{"throttle_reasons": ["hw_thermal_slowdown"]}]


def shown(capsys, built, run, **settings):
    terminal.show(built, run, run, **settings)
    return capsys.readouterr().out


def assert_one_screen(text):
    lines = text.splitlines()
    assert len(lines) <= 40, text
    assert max(map(cell_len, lines)) <= 100, text


def troubled_site(run, targets, stem):
    """Several suites in two frameworks, with all that can go wrong."""
    chance = random.Random(0)
    cases = [
        a_case(model, devices=devices).varied(suite=suite, framework=framework)
        for suite, models in WORKLOADS.items()
        for model, devices, framework in itertools.product(
            models, (1, 4), ("tensorflow", "pytorch")
        )
    ]
    for number, (at, case), repeat in itertools.product(
        range(targets), enumerate(cases), (1, 2, 3)
    ):
        is_slow, fails = number % 4 == 1 and repeat == 3, (number + at) % 17 == 16
        rate = 100 * 1.2**number * case.devices**0.7 * chance.gauss(0.8 if is_slow else 1, 0.004)
        record = a_record(
            case,
            target=f"{stem}-{number:02}",
            kind="cpu" if number == targets - 1 else "gpu",
            device=f"Made-up GPU {number} with 80GB of HBM3",
            repeat=repeat,
            host=f"node{number:02}{repeat}",
            rate=rate,
            status=("oom", "failed", "timeout")[number % 3] if fails else "ok",
            message=f"cause {number}: \x1b[2J{'and so on ' * 30}" if fails else None,
            preset="quick" if number == 0 else None,
            telemetry=HOT if is_slow else None,
        )
        records.write(record, run)
    for path in records.paths(run)[:7]:
        path.write_text("{")
    return run


@pytest.mark.slow
@pytest.mark.parametrize(
    ("targets", "stem"), [(6, "gpu"), (14, "a-partition-with-a-very-long-name-分区" * 2)]
)
def test_a_site_with_every_trouble_fits_and_says_what_it_leaves_out(
    tmp_path, capsys, targets, stem
):
    run = troubled_site(tmp_path / "run", targets, stem)
    llm_site.write(tmp_path / "llm", *llm_site.usual())
    health_site.write(tmp_path / "health", disks={"gpu02": 0.3}, slow_network={"gpu04"})
    built = tables.build(run, tmp_path / "llm", tmp_path / "health")
    text = shown(capsys, built, run)
    assert_one_screen(text)
    assert text.startswith("cnn in TensorFlow: ")
    for said in (
        *("Smoke test", "Measured on CPUs, not GPUs", "Left out as damaged: 7 files"),
        *("ran out of memory", "log", "What is wrong", "more answers", "--details"),
    ):
        assert said in flat(text)
    assert not re.search(r"\x1b|/training/|\boom\b|too_large", text)

    every = flat(shown(capsys, built, run, details=True))
    for finding in built.findings.loc[built.findings["kind"] != "one_node", "finding"]:
        assert finding in every
    assert built.damaged["file"].iloc[0].rpartition("/")[2] in every
    assert not re.search(r"\x1b|and \d+ more (answer|cause|target)", every)


@pytest.mark.slow
def test_many_targets_are_ranked_with_intervals_and_the_rest_are_counted(tmp_path, capsys):
    run = fleet.write(tmp_path, targets=49, case_count=5)
    text = shown(capsys, tables.build(run), run)
    assert_one_screen(text)
    assert text.startswith("cnn: made-up-49 is the fastest of 49 targets")
    ranked = re.findall(r"^  made-up-(\d+) +Made-up GPU \d+ +\S+x \(\S+-\S+\)$", text, re.M)
    assert len(ranked) >= 10
    assert list(map(int, ranked)) == list(range(49, 49 - len(ranked), -1))
    assert f"and {49 - len(ranked)} more targets" in text


@pytest.mark.slow
@pytest.mark.parametrize("targets", [1, 3])
def test_many_cases_fit(tmp_path, capsys, targets):
    run = fleet.write(tmp_path, targets=targets, case_count=60)
    text = shown(capsys, tables.build(run), run)
    assert_one_screen(text)
    assert ("ResNet-50 training, tf32, batch 64, 1 GPU" in text) == (targets == 1)


@pytest.mark.slow
def test_a_small_run_shows_its_rates_after_the_answer(store, tmp_path, capsys):
    case = a_case("resnet50", precision="fp16", batch=128)
    store(
        *(
            a_record(case, target=name, kind="gpu", repeat=n, host=f"n{n}", rate=rate + n)
            for name, rate in (("a100", 1000), ("h100", 2000))
            for n in (1, 2, 3)
        )
    )
    assert cli.main(["report", str(tmp_path), "--tables-only"]) == 0
    text = capsys.readouterr().out
    assert_one_screen(text)
    assert text.startswith("cnn: h100 runs at 2.00x the rate of a100 (95% interval 2.00x to 2.00x")
    assert "ResNet-50 training, fp16, batch 128, 1 GPU 2,002 2,000 to 2,004" in flat(text)
    assert "--details" not in text


def test_a_ratio_within_the_noise_names_no_winner(store, tmp_path, capsys):
    rates = {"a100": (100, 101, 99), "v100": (80, 100, 125)}
    built = store(
        *(
            a_record(target=name, kind="gpu", repeat=n, rate=rate)
            for name in rates
            for n, rate in enumerate(rates[name], start=1)
        )
    )
    text = flat(shown(capsys, built, tmp_path))
    assert text.startswith("cnn: too noisy to rank v100 against a100: 0.98x (95% interval 0.5")


def test_a_long_block_starves_no_other():
    def block(name, count):
        return screen.Block([[f"{name}{n}"] for n in range(count)], "{} more".format)

    long, short = screen.fitted([block("a", 50), block("b", 2)], room=8)
    assert (long, short) == (["", "a0", "a1", "a2", "47 more"], ["", "b0", "b1"])


@pytest.mark.slow
@pytest.mark.parametrize("models", [1, 3])
def test_a_small_purchase_shows_every_answer_and_cuts_the_rates_first(tmp_path, capsys, models):
    for (target, rate), model, mode in itertools.product(
        {"a": 100, "b": 150}.items(), fleet.MODELS[:models], ("training", "inference")
    ):
        for repeat, noise in enumerate((1, 1.07, 0.95), start=1):
            settings = {"target": target, "repeat": repeat, "rate": rate * noise, "preset": "quick"}
            records.write(a_record(a_case(model).varied(mode=mode), **settings), tmp_path)
    offers = {name: offer | {"watts": 40} for name, offer in purchase_site.OFFERS.items()}
    purchase_site.buy(tmp_path, years=5, energy_price=0.25, budget=20_000, offers=offers)
    text = capsys.readouterr().out
    assert_one_screen(text)
    assert "more answer" not in text
    for said in ("Do not buy on this", "Power: as given", "cnn: b (CPU) runs at 1.50x"):
        assert said in text
