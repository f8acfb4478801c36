"""Which names and versions `report --public` keeps, and which become pseudonyms."""

import re

import pytest

from gresbench.report.public import measured, words
from helpers import ROOT
from private_records import names_for


@pytest.fixture(autouse=True)
def own_key(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))


@pytest.mark.parametrize(
    "name",
    [
        *("Tesla V100-SXM2-16GB", "NVIDIA H100 80GB HBM3", "NVIDIA GH200 144G HBM3e", "K80"),
        *("NVIDIA A100-SXM4-40GB MIG 1g.5gb", "NVIDIA RTX 6000 Ada Generation", "NVIDIA L40S"),
        *("GeForce GTX 1080 Ti", "TITAN X (Pascal)", "AMD Instinct MI250X", "NVIDIA RTX A6000"),
        *("Intel(R) Xeon(R) CPU E5-2680 v4 @ 2.40GHz, 8 CPUs per device", "tesla-p100-pcie-16gb"),
        *("Intel(R) Xeon(R) Platinum 8480+", "AMD Ryzen 9 5950X 16-Core Processor", "2080Ti"),
        *("Intel(R) Core(TM) i7-8700K CPU @ 3.70GHz", "Tesla T4 + Tesla V100", "Neoverse-V2"),
    ],
)
def test_real_devices_keep_their_names(name):
    assert names_for().known("device", name, words.HARDWARE) == name


@pytest.mark.parametrize(
    "secret",
    [
        "10.1.2.3",
        "10-1-2-3",
        "1324021045678",
        "gpu017",
        "jb123",
        "jo@uni.example",
        "/home/jo",
        "17",
    ],
)
def test_what_stands_beside_a_known_word_is_withheld(secret):
    names = names_for()
    for word, allowed in (
        ("A100", words.HARDWARE),
        ("2.4.1", words.SOFTWARE),
        ("xla", words.SETTINGS),
        ("imagenet", words.DATA),
    ):
        assert re.fullmatch(
            f"{word}-x-[a-z2-7]{{7}}", names.known("x", f"{word} {secret}", allowed)
        )


@pytest.mark.parametrize(
    ("version", "shown"),
    [
        ("2.5.0.dev20240101+cu121", r"2\.5\.0\.dev20240101\+cu121"),
        ("6.8.0-1015-nvidia-64k", r"6\.8\.0-1015-nvidia-64k"),
        ("2.1.0+jo.g1a2b3c", r"2\.1\.0\+local-\w{7}"),
        ("5.15.0-jo-laptop", r"5\.15\.0\+local-\w{7}"),
        ("/home/jo/torch", r"version-\w{7}"),
    ],
)
def test_a_version_keeps_its_number(version, shown):
    assert re.fullmatch(shown, names_for().release(version))


def test_pseudonyms_are_stable_for_one_user_and_cannot_be_guessed_by_another(tmp_path, monkeypatch):
    def hosts():
        return list(map(names_for().host, ("gpu1", "GPU1.hpc.example", "10.0.0.1", "10.0.0.2")))

    first = hosts()
    assert hosts() == first
    assert first[0] == first[1]
    assert len(set(first)) == 3
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "other user"))
    assert not set(hosts()) & set(first)


def test_every_pinned_package_keeps_its_version_so_that_pip_can_restore_it():
    for path in (ROOT / "envs").glob("*.txt"):
        pins = dict(re.findall(r"^([\w.-]+)==([^\s;]+)", path.read_text(), re.MULTILINE))
        assert measured.packages(pins, names_for()) == pins
