"""Damage to a file under data_dir is named, or changes nothing that a record would state."""

import json
import random
import re
import shutil

import numpy as np
import pytest

from gresbench.core.errors import InputError
from gresbench.data import arrays, shards
from gresbench.data import convert as converting
from helpers import tiny_imagenet, write_files


def truncate(path, chance):
    path.write_bytes(path.read_bytes()[: chance.randrange(path.stat().st_size)])


def flip(path, chance):
    data = bytearray(path.read_bytes())
    data[chance.randrange(len(data))] ^= 1 << chance.randrange(8)
    path.write_bytes(data)


def drop_key(path, chance):
    stored = json.loads(path.read_text())
    del stored[chance.choice(list(stored))]
    path.write_text(json.dumps(stored))


def change_number(path, chance):
    text = path.read_text()
    number = chance.choice(list(re.finditer(r"(?<= )\d+", text)))
    changed = int(number[0]) + chance.choice((-1, 1, 16))
    path.write_text(f"{text[: number.start()]}{changed}{text[number.end() :]}")


def dangle(path, _):
    path.unlink()
    path.symlink_to("nowhere")


def make_folder(path, _):
    path.unlink()
    path.mkdir()


def check(folder, pattern, read, trials):
    """`read` gives what is believed of a folder."""
    chance, copy = random.Random(0), folder.with_name("copy")
    shutil.rmtree(copy, ignore_errors=True)
    expected = read(shutil.copytree(folder, copy))
    originals = sorted(folder.glob(pattern))
    assert originals
    for original in originals:
        of_json = (drop_key, change_number) if original.suffix == ".json" else ()
        for damage in (dangle, make_folder, *(truncate, flip, *of_json) * trials):
            shutil.rmtree(copy)
            damage(shutil.copytree(folder, copy) / original.relative_to(folder), chance)
            try:
                assert read(copy) == expected, (original.name, damage.__name__)
            except InputError as error:
                assert original.name in str(error)


@pytest.mark.slow
def test_finished_shards(tmp_path):
    def read(folder):
        return [shards.open_split(folder, name).description() for name in ("train", "validation")]

    converting.convert(write_files(tmp_path / "in", tiny_imagenet()), tmp_path / "out", workers=1)
    check(tmp_path / "out", shards.MANIFEST, read, trials=25)
    check(tmp_path / "out", "*-of-*", read, trials=3)


def test_arrays(tmp_path):
    def read(folder):
        return arrays.describe(folder), [array.tolist() for array in arrays.read(folder)]

    arrays.write(arrays.Arrays(*(np.arange(size) for size in (6, 6, 2, 2))), tmp_path / "arrays")
    check(tmp_path / "arrays", "arrays.*", read, trials=25)


@pytest.mark.slow
def test_an_unfinished_conversion(tmp_path, monkeypatch):
    def read(folder):
        return converting.convert(source, folder, workers=1)

    source = write_files(tmp_path / "in", tiny_imagenet())
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(converting, "_finish", lambda *_: 1 / 0)
        read(tmp_path / "out")
    check(tmp_path / "out", f"{shards.WORK_FOLDER}/*/train-*.json", read, trials=8)
    check(tmp_path / "out", "train-*", read, trials=2)
