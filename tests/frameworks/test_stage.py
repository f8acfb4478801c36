"""The keras suite's data: from the published files' formats, through TFDS, to arrays."""

import gzip
import io
import socket

import numpy as np
import pytest

from gresbench.core.errors import InputError
from gresbench.data import arrays
from gresbench.data.download import download_dataset
from gresbench.frameworks.tensorflow.decode_arrays import prepare, stage
from helpers import plan_of, reuters_file, tar_of, write_files
from http_server import serving

pytestmark = pytest.mark.usefixtures("two_devices")


@pytest.fixture
def planned(tmp_path):
    def planned(name, **given):
        config = {"datasets": {name: given}, "benchmarks": [{"suite": "keras", "data": name}]}
        return plan_of(data_dir=str(tmp_path / "data"), **config).datasets[name]

    return planned


@pytest.fixture
def staged(planned, tmp_path, monkeypatch):
    """Stages files from a folder, with Python's sockets out of reach."""

    def staged(name, contents):
        monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: pytest.fail("a lookup"))
        monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("a connection"))
        dataset = planned(name, source=str(write_files(tmp_path / "site copy", contents)))
        stage(dataset)
        assert dataset.is_converted
        return arrays.read(dataset.arrays)

    return staged


@pytest.mark.parametrize("name", ["mnist", "cifar10", "imdb"])
def test_our_files_are_those_that_tfds_wants(name, tmp_path):
    from gresbench.frameworks.tensorflow.pipeline import offline_tfds

    kind, _, version = arrays.SETS[name].tfds.rpartition("/")
    builder = offline_tfds().builder(kind, version=version, data_dir=tmp_path, try_gcs=False)
    wanted = {info.filename: (info.size, info.checksum) for info in builder.url_infos.values()}
    assert arrays.SETS[name].files == wanted
    places = {url.partition("://")[2].rpartition("/")[0] for url in builder.url_infos}
    assert places == {arrays.SETS[name].url.removeprefix("https://")}


def test_mnist_is_read_packed_or_unpacked(staged, monkeypatch):
    from tensorflow_datasets.image_classification import mnist

    monkeypatch.setattr(mnist, "_TRAIN_EXAMPLES", 6)
    monkeypatch.setattr(mnist, "_TEST_EXAMPLES", 6)
    images = bytes(16) + b"".join(bytes([10 * label]) * 784 for label in range(6))
    labels = bytes(8) + bytes(range(6))
    contents = {
        "train-images-idx3-ubyte.gz": gzip.compress(images),
        "train-labels-idx1-ubyte": labels,
        "t10k-images.idx3-ubyte": images,
        "t10k-labels-idx1-ubyte.gz": labels,  # a browser unpacks it and keeps the name
    }
    data = staged("mnist", contents)
    assert (data.inputs.shape, data.inputs.dtype) == ((6, 28, 28, 1), np.uint8)
    assert sorted(data.test_labels) == list(range(6))
    np.testing.assert_array_equal(data.inputs[:, 3, 3, 0], 10 * data.labels)


def cifar10_file():
    def batch(label):
        return bytes([label]) + b"".join(bytes([label + colour]) * 1024 for colour in range(3))

    members = {f"data_batch_{label}.bin": batch(label) for label in range(1, 6)}
    members |= {
        "test_batch.bin": batch(9),
        "batches.meta.txt": b"\n".join(b"%d" % n for n in range(10)),
    }
    return gzip.compress(tar_of({f"cifar-10-batches-bin/{k}": v for k, v in members.items()}))


def test_cifar10_keeps_its_colours_and_labels(staged):
    data = staged("cifar10", {"cifar-10-binary.tar.gz": cifar10_file()})
    assert data.inputs.shape == (5, 32, 32, 3)
    np.testing.assert_array_equal(data.inputs[:, 0, 0], data.labels[:, None] + np.arange(3))
    assert list(data.test_labels) == [9]


def test_a_sites_own_tfds_folder_is_used(planned, tmp_path):
    site = write_files(tmp_path / "tensorflow_datasets", {"cifar": cifar10_file()})
    prepare("cifar10", {"cifar-10-binary.tar.gz": site / "cifar"}, site)
    stage(dataset := planned("cifar10", source=str(site)))
    assert sorted(arrays.read(dataset.arrays).labels) == [1, 2, 3, 4, 5]


def test_imdb_is_numbered_by_rank_and_keeps_the_end_of_a_review(staged):
    reviews = {
        "train/pos/0_9.txt": b"Good, good<br />GOOD film",
        "train/neg/1_1.txt": b"dull " * 300 + b"film",
        "train/unsup/2_0.txt": b"unlabelled",
        "test/pos/0_9.txt": b"good unseen",
    }
    packed = gzip.compress(tar_of({f"aclImdb/{name}": text for name, text in reviews.items()}))
    data = staged("imdb", {"aclImdb_v1.tar.gz": packed})
    by_label = dict(zip(data.labels, data.inputs.tolist(), strict=True))
    assert by_label == {0: [3] * 199 + [5], 1: [0] * 195 + [1, 4, 4, 4, 5]}
    assert data.test_inputs.tolist() == [[0] * 197 + [1, 4, 2]]


def test_reuters_is_downloaded_and_split_as_keras_does(planned, monkeypatch):
    import hashlib

    from keras.src.datasets import reuters

    with serving({"reuters.npz": reuters_file()}) as server:
        with pytest.raises(InputError, match="not d6586e69"):
            download_dataset(planned("reuters", source=server.url))
        checksums = {"reuters.npz": hashlib.sha256(reuters_file()).hexdigest()}
        download_dataset(dataset := planned("reuters", source=server.url, checksums=checksums))
    stage(dataset)
    data = arrays.read(dataset.arrays)
    monkeypatch.setattr(reuters, "get_file", lambda **_: dataset.originals)
    (words, labels), (_, test_labels) = reuters.load_data(num_words=1000)
    assert [set(np.flatnonzero(row)) for row in data.inputs] == [
        set(newswire) for newswire in words
    ]
    assert (list(data.labels), list(data.test_labels)) == (list(labels), list(test_labels))


def test_code_in_a_pickle_is_not_run(staged, tmp_path):
    class Trap:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    np.savez(file := io.BytesIO(), x=np.array([Trap()]), y=[0])
    with pytest.raises(InputError, match="cannot be read as reuters"):
        staged("reuters", {"reuters.npz": file.getvalue()})
    assert not (tmp_path / "ran").exists()


def test_a_cut_file_is_named_and_leaves_nothing_that_passes_for_data(staged, tmp_path):
    with pytest.raises(InputError, match="site copy cannot be read as cifar10"):
        staged("cifar10", {"cifar-10-binary.tar.gz": cifar10_file()[:100]})
    assert not list(tmp_path.rglob("arrays.json"))


def test_a_folder_without_the_files_is_refused_when_planning(planned, tmp_path):
    with pytest.raises(InputError, match=r"does not hold train-images-idx3-ubyte\.gz, nor"):
        planned("mnist", source=str(tmp_path))


def test_credentials_go_only_to_a_source_that_the_user_named(planned):
    assert planned("mnist").is_built_in
    assert not planned("mnist", source="https://mirror.example/mnist").is_built_in
