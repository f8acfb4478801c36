"""A site's own table, as people save it."""

import re

import pytest

from gresbench.core.errors import InputError
from gresbench.machine import published_file

CLEAN = (
    "gpu,work,precision,devices,value,unit,size,source\n"
    "H100 SXM,matmul,bf16,1,701.5,TFLOP/s,,Müller's test\n"
    "H100 SXM,all_reduce,,8,1470,GB/s,8G,Order 114\n"
)


@pytest.fixture
def read(tmp_path):
    def rows(content):
        path = tmp_path / "site.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return [vars(row) | {"place": None} for row in published_file.read(path)]

    return rows


def test_a_clean_file(read):
    product, bus = read(CLEAN)
    assert (product["value"], product["precision"], product["kind"]) == (701.5, "bf16", "measured")
    assert (bus["devices"], bus["nodes"], bus["size_bytes"]) == (8, 1, 8 * 2**30)


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        "sep=;\n" + CLEAN.replace(",", ";").replace("701.5", "701,5").replace("1470", "1.470"),
        "Our results,,\n\n" + CLEAN + ",,,,,,,\n# checked\n",
        CLEAN.replace("\n", ",\n").replace(",", " , "),
        CLEAN.replace("gpu,work", "GPU,Work").replace("all_reduce,", "All-Reduce,n/a"),
        CLEAN.replace("H100 SXM", "NVIDIA H100 80GB HBM3").replace("8G", "8 GiB"),
        CLEAN.replace("701.5,TFLOP/s", "701500,GFLOPS").replace(",8,", ",8.0,"),
        CLEAN.replace("source", "source,checked by"),
    ],
)
def test_it_reads_like_the_clean_one(read, saved):
    assert read(saved) == read(CLEAN)


@pytest.mark.parametrize(
    "saved, message",
    [
        (b"PK\x03\x04\x14", "it is a spreadsheet"),
        (CLEAN.encode("cp1252"), "line 2 is not UTF-8"),
        ("", "no header"),
        (CLEAN.partition("\n")[0], "no row below the header"),
        (CLEAN.replace("devices,", "count,"), "lacks the column devices"),
        (CLEAN.replace("size", "nodse"), "did you mean 'nodes'?"),
        (CLEAN.replace("size", "value"), "'value' twice"),
        (CLEAN.replace("701.5", "701,5"), "line 2 has 9 cells"),
        (CLEAN.replace("701.5", '"2,616"'), "line 2: `value`: '2,616' could be 2.616 or 2616"),
        (CLEAN.replace("701.5", "-3"), "is not a number above zero"),
        (CLEAN.replace("Müller", '"Müller'), "line 2 opens a quote"),
        (CLEAN.replace("H100 SXM", "H100"), "write H100 PCIe or H100 SXM or H100 NVL"),
        (CLEAN.replace("H100 SXM", "A100 80GB"), "does not say which card"),
        (CLEAN.replace("H100 SXM", "NVIDIA H200 MIG 1g.18gb"), "MIG slice"),
        (
            CLEAN.replace("GB/s", "Gb/s"),
            "line 3: `unit`: all_reduce is counted in GB/s, not 'Gb/s'",
        ),
        (CLEAN.replace("matmul", "matmult"), "did you mean 'matmul'?"),
        (CLEAN.replace("bf16", ""), "matmul needs a `precision`"),
        (CLEAN.replace(",8,", ",1,"), "at least 2 devices"),
        (CLEAN.replace("8G", "large"), "`size`: 'large'"),
        (CLEAN.replace("Order 114", ""), "line 3: `source` is empty"),
        (CLEAN + CLEAN.partition("\n")[2] * 500, "limit of 1,000 rows"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_the_message_names_the_file_and_the_cause(read, saved, message):
    with pytest.raises(InputError, match=rf"site\.csv: .*{re.escape(message)}"):
        read(saved)
