"""What comes in place of a file is never kept, and the message says what it was."""

import gzip

import pytest

from gresbench.core.errors import GresbenchError, InputError
from gresbench.data import download
from gresbench.data.sources import Dataset
from helpers import TENCH, pictures, tar_of, write_files
from http_server import Answer, serving

TAR = tar_of(pictures(TENCH, 30))
FILES = {"images.tar": TAR, "images.tgz": gzip.compress(TAR)}
PAGE = b"<!DOCTYPE html><html><title>Sign in &amp; go</title><form>"


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(download, "RETRIES", 2)
    monkeypatch.setattr(download, "FIRST_WAIT_SECONDS", 0)


def dataset(server, folder, name="images.tar"):
    return Dataset("set", f"{server.url}/{name}", str(folder))


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (Answer(b""), "HTTP 200, no type, 0 bytes, which is empty"),
        (Answer(PAGE, {"Content-Type": "application/x-tar"}), "x-tar, 58 bytes.*Sign in & go"),
        (Answer(gzip.compress(PAGE)), "web page.*Sign in"),
        (Answer(b'{"error": "gated"}', {"Content-Length": None}), "18 bytes.*JSON.*gated"),
        (Answer(b"<Error><Code>Expired</Code></Error>", status=403), "403.*XML.*Expired"),
        (Answer(b"version https://git-lfs.github.com/spec/v1\n"), "Git LFS pointer"),
        (Answer(TAR[:5000]), "cut short .*5,000 bytes"),
    ],
)
def test_it_is_described_and_the_next_try_starts_clean(tmp_path, answer, message):
    with serving(FILES, faults=[answer]) as server:
        with pytest.raises(InputError, match=message):
            download.download_dataset(wanted := dataset(server, tmp_path))
        assert not wanted.originals.exists()
        download.download_dataset(wanted)
    assert wanted.originals.read_bytes() == TAR


@pytest.mark.parametrize("name", FILES)
def test_a_cut_is_noticed_without_a_content_length(tmp_path, name):
    with serving(FILES, faults=["cut, no length"] * 4) as server:
        with pytest.raises(GresbenchError, match="cut short: HTTP 200"):
            download.download_dataset(wanted := dataset(server, tmp_path, name))
        assert not wanted.originals.exists()
        download.download_dataset(wanted)
    assert wanted.originals.read_bytes() == FILES[name]


def test_a_login_that_expires_does_not_cost_what_has_come(tmp_path):
    with serving(FILES, faults=["cut", Answer(b"Session expired")]) as server:
        with pytest.raises(InputError, match="Session expired"):
            download.download_dataset(wanted := dataset(server, tmp_path))
        download.download_dataset(wanted)
    assert "Range" in server.requests[-1]
    assert wanted.originals.read_bytes() == TAR


def test_a_page_that_repeats_secrets_is_quoted_without_them(tmp_path, monkeypatch):
    monkeypatch.setenv(download.TOKEN, "opensesame")
    faults = [{"Location": "/images.tar?key=swordfish"}, Answer(b"Bad swordfish \x1bopensesame")]
    with serving(FILES, faults=faults) as server, pytest.raises(InputError) as error:
        download.download_dataset(dataset(server, tmp_path))
    assert '"Bad ... ..."' in str(error.value)


@pytest.mark.parametrize("kept", [b"", PAGE, TAR[:9000]], ids=["empty", "page", "cut"])
def test_a_bad_file_that_was_kept_is_set_aside_and_fetched_again(tmp_path, kept, capsys):
    with serving(FILES) as server:
        wanted = dataset(server, tmp_path)
        write_files(wanted.downloads, {"images.tar": kept, "images.tar.bad1": b"earlier"})
        download.download_dataset(wanted)
    found = {path.name: path.read_bytes() for path in wanted.downloads.iterdir()}
    assert found == {"images.tar": TAR, "images.tar.bad1": b"earlier", "images.tar.bad2": kept}
    assert "images.tar.bad2" in capsys.readouterr().out
