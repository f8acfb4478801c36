"""Made-up runs and offers, for the tests of --purchase. No figure here was measured."""

import itertools

import yaml

from gresbench import cli
from gresbench.results import records
from helpers import a_case, a_record, table

RESNET, VGG = a_case("resnet50"), a_case("vgg16")
OFFERS = {"a": {"price": 100, "devices": 1}, "b": {"price": 150, "devices": 1}}


def measure(run, target, case, rate, *, spread=0.01, repeats=3, watts=None, **more):
    """`rate` may be a status instead. `watts` are those of each device."""
    for repeat, step in zip(range(1, repeats + 1), itertools.cycle((0, 1, -1))):
        settings = (
            {"status": rate} if isinstance(rate, str) else {"rate": rate * (1 + spread * step)}
        )
        if watts:
            joules = watts * 2 * case.global_batch_size / settings["rate"]
            settings["telemetry"] = [{"energy_joules": joules}] * case.devices
        settings |= {"kind": "gpu", "device": "Made-up"} | more
        records.write(a_record(case, target=target, repeat=repeat, **settings), run)


def offers_file(run, **terms):
    path = run / "offers.yaml"
    content = {"currency": "EUR", "offers": OFFERS} | terms
    path.write_text(yaml.safe_dump(content, sort_keys=False))
    return path


def buy(run, *options, **terms):
    """purchase.csv, by target."""
    file = offers_file(run, **terms)
    assert not cli.main(["report", str(run), "--tables-only", "--purchase", str(file), *options])
    return {row["target"]: row for row in table(run, "purchase")}


def three_offers(run):
    """`big` is fastest, `mid` was measured on one device, and `old` cannot run VGG-19."""
    for number, (target, speed) in enumerate({"old": 100, "mid": 230, "big": 420}.items()):
        models = {"resnet50": 1, "resnet101": 0.6 + 0.1 * number, "vgg16": 0.5 + 0.3 * number}
        for (model, factor), devices in itertools.product(
            (models | {"vgg19": 0.4}).items(), (1, 4)
        ):
            if devices == 1 or target != "mid":
                rate = (
                    "oom" if (target, model) == ("old", "vgg19") else speed * factor * devices**0.9
                )
                measure(
                    *(run, target, a_case(model, devices=devices), rate),
                    spread=0.01 * (1 + number) * factor,
                    repeats=3 + number,
                    watts=rate != "oom" and 200 + 100 * number * factor,
                )
    return {
        "years": 5,
        "energy_price": 0.25,
        "budget": 1_000_000,
        "mix": {"resnet": 3, "vgg16": 1, "vgg19": 0},
        "offers": {
            "old": {"price": 60_000, "devices": 4, "watts": 2000},
            "mid": {"price": 140_000, "devices": 4},
            "big": {"price": 250_000, "devices": 4},
        },
    }
