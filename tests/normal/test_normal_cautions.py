"""Shares that would mislead are left out, or say why. Every measurement here is made up."""

import pytest

from gresbench import cli, normal
from gresbench.analysis.summary import summarise
from gresbench.core.case import make_case
from gresbench.core.metric import Metric
from gresbench.machine import published_cells, published_file, rated_peaks
from gresbench.machine.published import Published
from gresbench.normal import grids
from gresbench.report import tables
from gresbench.results.measurement import of_record
from gresbench.suites.llm.options import LlmOptions
from gresbench.views.rows import rows_of
from helpers import a_case
from known_cards import H100, bandwidth, burn, gemm, links, on_gpus, resnet

PROMPTS = LlmOptions(prompt_tokens=1024, output_tokens=128)


def rows(*made, site=()):
    every = rows_of(normal.table(summarise(map(of_record, made)), site))
    return [row for row in every if row["target"]]


def shown(*made, site=()):
    """As on the page of `accept`."""
    return grids.of_run(list(map(of_record, made)), site)


def column(grid, heading):
    at = [each.text for each in grid.headings].index(heading)
    return [line.entries[at] for line in grid.lines]


def ours(work, value, unit, **more):
    known = {"gpu": "H100 SXM", "devices": 1, "precision": "bf16", "source": "offer"} | more
    return Published(work=work, value=value, unit=unit, place="ours.csv line 2", **known)


def llm(mode, options, model="llama_8b", batch=1, **more):
    parts = {"suite": "llm", "framework": "pytorch", "precision": "bf16", "data": "synthetic"}
    parts |= {"model": model, "batch_size": batch, "devices": 1, "unit": "tokens/s"}
    return on_gpus(make_case(mode=mode, options=options, **parts), 5000, **more)


def test_a_smoke_test_on_a_gpu_is_not_compared():
    assert rows(resnet(130, preset="standard"))
    assert rows(resnet(130, preset="quick")) == []
    counted = {"options": LlmOptions(sequence_length=128), "found": {"flops_per_sample": 1e6}}
    assert rows(llm("training", **counted))
    assert rows(llm("training", model="llama_tiny", **counted)) == []
    *_, gaps = shown(gemm(7e5), resnet(130, preset="quick", target="trial"))
    assert "on trial." in gaps.remark and "smoke tests" in gaps.remark


@pytest.mark.parametrize(
    "name",
    [
        "Tesla V100-SXM2-32GB-LS",
        "Tesla V100-SXM2-16GB-N",
        "AMD Instinct MI250X/MI250",
        "AMD Instinct MI250X / MI250",
        "NVIDIA GeForce RTX 4090 Laptop GPU",
        "NVIDIA-A100-SXM4-40GB-device-4lm2biu",  # a slice's name in a public copy
    ],
)
def test_a_longer_name_is_another_card(name):
    assert rated_peaks.find(name) is None
    assert rows(gemm(90_000, name, precision="fp16"), resnet(700, name)) == []


@pytest.mark.parametrize(
    "cell, card",
    [
        ("H100 PCIe 80GB", "H100 PCIe"),
        ("H100 SXM 80 GB", "H100 SXM"),
        ("V100 SXM2 32GB", "V100 SXM2"),
        ("H100 SXM 94GB", "H100 SXM 94GB"),
        ("Tesla V100-SXM2-32GB-LS", "Tesla V100-SXM2-32GB-LS"),
    ],
)
def test_a_site_may_add_the_cards_own_size_of_memory_to_its_name(cell, card):
    cells = dict.fromkeys(published_cells.COLUMNS, "") | {"gpu": cell, "work": "memory"}
    cells |= {"devices": "1", "value": "800", "unit": "GB/s", "source": "offer"}
    assert published_cells.parse(cells, None).gpu == card


def test_a_board_of_four_is_not_held_to_the_floor_of_one_with_a_switch():
    pair = links("device_to_device", "bandwidth", 130, devices=4)
    assert rows(pair) == []
    site = [ours("device_to_device", 125, "GB/s", devices=2, precision=None)]
    [row] = rows(pair, site=site)
    assert "number of GPUs in the node" in row["differences"]


def test_an_llm_is_compared_only_at_the_same_lengths():
    work = ("llama_8b training", "tokens/s")
    site = [
        ours(work[0], value, work[1], variant=variant, source=str(value))
        for value, variant in ((1, "2048 tokens"), (2, "8,192 tokens"), (3, None))
    ]
    found = rows(llm("training", LlmOptions(sequence_length=8192)), site=site)
    assert [row["reference"] for row in found] == [2, 3]
    assert "sequence lengths" in found[1]["differences"]


def test_inference_is_compared_only_at_the_same_batch():
    site = [ours("llama_8b inference", 100 * n, "tokens/s", batch_size=n) for n in (1, 32)]
    assert [row["reference"] for row in rows(llm("inference", PROMPTS, batch=32), site=site)] == [
        3200
    ]
    assert rows(llm("inference", PROMPTS, batch=8), site=site) == []


def test_training_is_compared_at_a_sources_nearest_batch():
    site = [ours("vgg16 training", n, "images/s", batch_size=n) for n in (8, 128, 1024)]
    made = resnet(900, model="vgg16", precision="bf16")
    assert [row["reference"] for row in rows(made, site=site)] == [128]
    assert "another row from the same source is closer" in shown(made, site=site)[-1].remark


@pytest.mark.parametrize(
    "settings, words",
    [
        ({"metrics": [Metric("wrong_results", 3, "products", "lower")]}, "results were wrong"),
        ({"gpu": {"power_limit_watts": 500}}, "is 500 W here, and the card is rated for 700 W"),
        ({"found": {"input_bound": True}}, "waited for input data"),
    ],
)
def test_what_the_records_show_is_said_beside_every_share(settings, words):
    assert [words in row["differences"] for row in rows(burn(5e6, **settings))] == [True, True]
    assert rows(burn(5e6, gpu={"power_limit_watts": 700}))[0]["differences"] is None


@pytest.mark.parametrize("host, is_said", [(4, True), (5, False)])
def test_a_host_with_an_older_pcie_is_named(host, is_said):
    gpu = {"max_pcie_generation": host, "card_pcie_generation": 5, "power_limit_watts": 500}
    [row] = rows(links("host_to_device", "bandwidth", 26, gpu=gpu))
    assert ("limits its PCIe 5 card to PCIe 4" in row["differences"]) == is_said
    assert "PCIe 5" in row["settings"] and "power" not in row["differences"]


@pytest.mark.parametrize("value, is_said", [(1979, True), (989, False)])
def test_an_offer_that_counts_sparsity_is_questioned(value, is_said):
    _, offered, _ = rows(gemm(7e5), site=[ours("matmul", value, "TFLOP/s")])
    assert ("sparsity" in offered["differences"]) == is_said


def test_only_a_product_is_excused_by_a_higher_clock():
    assert "cache" in rows(bandwidth("memory", "256M", 3500))[0]["differences"]
    counted = resnet(1000, model="vgg16", precision="fp32", found={"flops_per_sample": 70e9})
    assert "fewer operations" in rows(counted)[0]["differences"]


def test_generated_images_are_not_called_real():
    case = a_case("resnet50", precision="fp16", data="sample", batch=256)
    [row] = rows(on_gpus(case, 2000, dataset={"kind": "generated", "fingerprint": "ab"}))
    assert "generated data here, synthetic there" in row["differences"]


def test_a_source_that_loaded_all_gpus_is_not_said_to_have_loaded_one():
    _, row = rows(gemm(19_000, "NVIDIA A100-SXM4-40GB", precision="fp32"))
    assert (row["reference"], row["source_devices"]) == (pytest.approx(19.2), 7)


def test_a_collectives_source_names_its_software():
    assert all(row.framework for row in published_file.built_in())


@pytest.mark.parametrize("rate, text", [(47.9, "99.8%"), (47.999, "99.9%"), (48.1, "100%")])
def test_just_under_a_floor_is_not_rounded_up_to_it(rate, text):
    published, _ = shown(links("host_to_device", "bandwidth", rate))
    assert [entry.text for entry in column(published, "Share")] == [text]


def test_the_page_of_accept_has_the_memory_reads_of_an_llm():
    share = Metric("bandwidth_share", 0.7, "fraction", "higher")
    peaks, _ = shown(llm("inference", PROMPTS, found={"peak_gb_per_s": 3350}, metrics=[share]))
    assert [entry.text for entry in column(peaks, "Share")] == ["70%"]


def test_the_page_of_accept_tells_two_environments_apart():
    made = [resnet(2500, environment_id="old"), resnet(2000, environment_id="new")]
    published, _ = shown(*made, resnet(2500, target="other"))
    details = [entry.detail for entry in column(published, "Target")]
    assert details == ["environment old", "environment new", ""]


def test_each_setting_of_a_collective_keeps_its_own_nearest_size():
    default = bandwidth("all_reduce", "4G", 450, devices=8)
    other = bandwidth("all_reduce", "1G", 350, devices=8).case
    other = other.varied(options={**other.options, "algo": "ring"})
    assert [row["value"] for row in rows(default, on_gpus(other, 350))] == pytest.approx([450, 350])


@pytest.mark.slow
def test_an_imported_table_is_not_compared(tmp_path):
    (tmp_path / "t.csv").write_text(
        f"model,mode,precision,devices,gpu,throughput\nresnet50,training,fp16,1,{H100},2500\n"
    )
    assert cli.main(["import", str(tmp_path / "t.csv"), "--into", str(tmp_path / "run")]) == 0
    [gaps] = grids.of_report(tables.build(tmp_path / "run"))
    assert "imported tables are not compared" in gaps.remark
