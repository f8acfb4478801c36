"""Which results are shown beside which figures. Every measurement here is made up."""

import pytest

from gresbench import cli, normal
from gresbench.analysis.summary import summarise
from gresbench.core.case import make_case
from gresbench.core.metric import Metric
from gresbench.machine import published_file, rated_peaks
from gresbench.machine.published import Published, without_memory
from gresbench.report import tables
from gresbench.results import records
from gresbench.results.measurement import of_record
from gresbench.suites.llm.options import LlmOptions
from gresbench.views.rows import rows_of
from known_cards import H100, bandwidth, burn, gemm, links, on_gpus, resnet


def rows(*made, site=()):
    return rows_of(normal.table(summarise(map(of_record, made)), site))


def beside(*made, site=()):
    return [(row["kind"], row["reference"]) for row in rows(*made, site=site) if row["target"]]


def test_every_built_in_row_names_a_rated_card_and_stays_near_its_peak():
    for row in published_file.built_in():
        cards = [r for r in rated_peaks.ratings() if row.gpu in (r.name, without_memory(r.name))]
        assert cards and row.source and not row.place, row
        for card in cards:
            peaks = {"matmul": card.tflops.get(row.precision), "memory": card.memory_gb_per_s}
            if peak := peaks.get(row.work):
                assert 0.5 < row.comparable_value / peak < 1.02, row


def test_a_product_in_gigaflops_meets_the_dense_peak_and_the_same_precision():
    peak, published = rows(gemm(700_000))
    assert (peak["value"], peak["unit"]) == (pytest.approx(700), "TFLOP/s")
    assert (peak["kind"], peak["reference"]) == ("peak", 989)
    assert published["share"] == pytest.approx(700 / 794.5)
    assert published["source"].startswith("stas00/ml-engineering")
    assert published["differences"] is None
    assert beside(gemm(700_000, precision="fp16")) == [("peak", 989)]


def test_the_peak_is_that_of_the_precision_that_was_computed():
    assert beside(gemm(50_000, precision="tf32", seen={"precision": "fp32"})) == [("peak", 67)]


@pytest.mark.parametrize(
    "device, expected",
    [
        (H100, [2616]),
        ("NVIDIA H100 PCIe", [1866]),
        ("NVIDIA H100 NVL", []),
        ("NVIDIA H200", []),
        ("NVIDIA A100-SXM4-80GB", [1582]),
        ("NVIDIA A100-SXM4-40GB", []),
        ("NVIDIA A100-PCIE-40GB", [1396]),
        ("NVIDIA A100 80GB PCIe", []),
        ("Tesla V100-SXM2-16GB", [833]),
        ("Tesla V100-PCIE-16GB", []),
        ("NVIDIA A10", [638]),
        ("NVIDIA GeForce RTX 3090 Ti", []),
        ("H100", []),
    ],
)
def test_only_the_same_card_matches(device, expected):
    assert beside(resnet(1000, device)) == [("measured", value) for value in expected]


@pytest.mark.parametrize(
    "settings",
    [
        {"device": f"{H100} MIG 3g.40gb"},
        {"gpu": {"mig": True}},
        {"gpu": {"memory_bytes": 40 * 2**30}},
        {"device": f"{H100} + NVIDIA H100 PCIe"},
        {"kind": "cpu"},
        {"status": "failed"},
    ],
)
def test_what_is_not_a_result_of_one_whole_card_is_beside_nothing(settings):
    assert rows(gemm(700_000, gpu={"memory_bytes": 79 * 2**30, "mig": False}))
    assert rows(gemm(700_000, **settings), resnet(2500, **settings)) == []


def test_a_source_that_does_not_give_the_cards_memory_says_so():
    _, row = rows(gemm(250_000, "NVIDIA A100-SXM4-40GB"))
    assert (row["reference"], row["differences"]) == (271.2, "not known there: card's memory")


@pytest.mark.parametrize("rate, words", [(160, None), (167, "no fault"), (300, "far over")])
def test_just_over_the_peak_is_no_fault(rate, words):
    peak = rows(gemm(1000 * rate, "NVIDIA GeForce RTX 4090", precision="fp16"))[0]
    assert words in peak["differences"] if words else peak["differences"] is None


def test_a_model_is_compared_for_each_device_with_the_nearest_count():
    [row] = rows(resnet(10_000, devices=4))
    assert (row["value"], row["reference"]) == (pytest.approx(2500), 20_728 / 8)
    assert (row["source_value"], row["source_devices"]) == (20_728, 8)
    assert row["differences"].split("; ") == [
        "ResNet-50 v1 here, v1.5 there, which does more arithmetic",
        "4 devices at once here, 8 there",
        "TensorFlow here, PyTorch there",
        "batch 256 here, 1280 there",
    ]


def test_another_model_or_precision_has_only_its_peak():
    counted = {"found": {"flops_per_sample": 24e9}, "devices": 2}
    for made in (resnet(4000, model="vgg16", **counted), resnet(4000, precision="bf16", **counted)):
        [row] = rows(made)
        assert (row["work"], row["value"]) == ("arithmetic", pytest.approx(48))
        assert row["reference"] == 989


def test_a_small_array_is_not_held_against_the_memory():
    assert beside(bandwidth("memory", "512M", 3000)) == [("peak", 3350), ("floor", 1905)]
    assert beside(bandwidth("memory", "4M", 6000)) == []


def test_a_collective_needs_the_same_devices_and_a_large_message():
    sizes = {"1M": 40, "256M": 330, "1G": 420}
    [row] = rows(*(bandwidth("all_reduce", size, rate, devices=8) for size, rate in sizes.items()))
    assert (row["value"], row["kind"], row["reference"]) == (pytest.approx(420), "floor", 460)
    assert "1 GiB here, 16 GiB there" in row["differences"]
    assert "may be under 100%" in row["differences"]
    assert rows(bandwidth("all_reduce", "256M", 200, devices=8)) == []
    assert rows(bandwidth("all_reduce", "1G", 300, devices=4)) == []
    assert rows(bandwidth("all_reduce", "1G", 40, devices=8, nodes=2)) == []
    assert rows(bandwidth("all_reduce", "1G", 20, "NVIDIA H100 PCIe", devices=8)) == []


def test_a_burn_is_divided_among_its_devices():
    peak, published = rows(burn(8 * 640_000))
    assert (peak["value"], peak["share"]) == pytest.approx((640, 640 / 989))
    assert "8 devices at once here, 1 there" in published["differences"]
    assert "one fixed shape here, best shape there" in published["differences"]


@pytest.mark.parametrize(
    "test, metric, floor",
    [
        ("host_to_device", "bandwidth", 48),
        ("device_to_host", "bandwidth", 48),
        ("device_to_device", "bandwidth", 335),
        ("all_reduce", "bus_bandwidth", 460),
    ],
)
def test_a_link_is_not_divided_among_the_devices(test, metric, floor):
    [row] = rows(links(test, metric, 55))
    assert (row["work"], row["value"], row["reference"]) == (test, pytest.approx(55), floor)


def test_a_pair_of_nodes_is_not_held_against_one_node():
    pair = links("node_pair", "bus_bandwidth", 190, devices=8, nodes=2)
    known = {"gpu": "H100 SXM", "work": "all_reduce", "unit": "GB/s", "source": "our first rack"}
    [row] = rows(pair, site=[Published(**known, value=200, devices=8, nodes=2)])
    assert row["share"] == pytest.approx(0.95)
    assert "the networks may differ" in row["differences"]


def test_an_llm_has_the_shares_of_its_own_tables(tmp_path):
    def llm(mode, options, **more):
        parts = {"suite": "llm", "framework": "pytorch", "model": "llama_8b", "precision": "bf16"}
        parts |= {"data": "synthetic", "batch_size": 1, "devices": 2, "unit": "tokens/s"}
        records.write(
            on_gpus(make_case(mode=mode, options=options, **parts), 14e3, **more), tmp_path
        )

    llm("training", LlmOptions(sequence_length=8192), found={"flops_per_sample": 58e9})
    llm(
        "inference",
        LlmOptions(prompt_tokens=1024, output_tokens=128),
        found={"peak_gb_per_s": 3350},
        metrics=[Metric("bandwidth_share", 0.7, "fraction", "higher")],
    )
    found = tables.build(tmp_path).normal
    assert dict(zip(found["work"], found["share"], strict=True)) == pytest.approx(
        {"arithmetic": 7000 * 58e9 / 989e12, "memory reads": 0.7}
    )


def test_an_imported_log_gives_its_bus_bandwidth_at_the_nearest_size(tmp_path):
    lines = ["# nThread 1 nGpus 8 minBytes 8 maxBytes 17179869184", "# Using devices"]
    lines += [f"#  Rank {n} Group 0 Pid 7 on n1 device {n} [0x1a] NVIDIA H200" for n in range(8)]
    lines += ["#  size count type redop root time algbw busbw #wrong time algbw busbw #wrong"]
    lines += ["#  (B)  (elements)  (us)  (GB/s)"]
    for size, algbw in ((2**20, 20), (2**30, 240), (2**34, 272)):
        half = f" {size / algbw / 1e3:.1f} {algbw:.2f} {algbw * 1.75:.2f} 0"
        lines.append(f"  {size} {size // 4} float sum -1{half}{half}")
    (tmp_path / "log").write_text("\n".join([*lines, "# Out of bounds values : 0 OK", ""]))
    assert cli.main(["import", str(tmp_path / "log"), "--into", str(tmp_path / "run")]) == 0
    found = tables.build(tmp_path / "run").normal
    assert set(found["value"]) == {476}
    assert sorted(found["reference"]) == [367.2, 431, 480]
