import pytest

from gresbench.machine import rated_peaks


@pytest.mark.parametrize(
    ("device", "card"),
    [
        ("NVIDIA H100 80GB HBM3", "H100 SXM"),
        ("NVIDIA H100 PCIe", "H100 PCIe"),
        ("NVIDIA H200", "H200 SXM"),
        ("NVIDIA H200 MIG 1g.18gb", "H200 SXM"),
        ("NVIDIA GH200 480GB", "GH200 HBM3"),
        ("NVIDIA A10", "A10"),
        ("NVIDIA A100-SXM4-80GB", "A100 SXM4 80GB"),
        ("NVIDIA L40S", "L40S"),
        ("AMD Instinct MI300X", "MI300X"),
        ("AMD Instinct MI300X HF", "MI300X"),
        ("NVIDIA H200 NVL", None),
        ("Tesla V100S-PCIE-32GB", None),
        ("NVIDIA RTX A4000", None),
    ],
)
def test_a_card_is_found_by_its_drivers_name_and_never_by_a_similar_one(device, card):
    assert getattr(rated_peaks.find(device), "name", None) == card


def test_every_rating_has_a_peak_and_a_source():
    assert len(rated_peaks.ratings()) > 20
    assert all(rating.tflops and rating.source for rating in rated_peaks.ratings())


def test_what_a_card_lacks_is_absent():
    v100 = rated_peaks.find("Tesla V100-SXM2-32GB")
    assert (v100.tflops, v100.memory_gb) == ({"fp32": 15.7, "fp16": 125}, None)
