"""Tables as people publish them: drawn with bars, with a column for each model, with totals."""

import pytest

from gresbench.importers import naming, table
from gresbench.importers.reading import MOST_ROWS, NotUnderstood

HEADER = "Model,Mode,GPU,GPUs,Batch size,Images/sec\n"
ROWS = "ResNet-50,training,Acme G1,1,64,310.5\nVGG-16,training,Acme G1,2,32,402\n"
CSV = HEADER + ROWS


def read(text):
    return table.parse(text.split("\n"))


def found(text, *keys):
    entries = naming.entries(read(text), "table", naming.Labels())
    rows = [row for entry in entries for row in entry["rows"]]
    return [tuple(row.get(key) for key in keys) if keys[1:] else row.get(keys[0]) for row in rows]


def remarks(text):
    return "\n".join(remark for reading in read(text) for remark in reading.remarks)


def ids(text):
    return [reading.id for reading in read(text)]


def drawn(text, rule="|---|:-:|--:|", bar="|", edge="|"):
    header, *rows = (f"{edge} {line.replace(',', f' {bar} ')} {edge}" for line in text.splitlines())
    return "\n".join([header, rule, *rows, ""])


def with_column(heading, *cells, text=CSV):
    pairs = zip(text.splitlines(), (heading, *cells), strict=True)
    return "".join(f"{line},{cell}\n" for line, cell in pairs)


@pytest.mark.parametrize(
    "text",
    [
        "# Ours\n\n" + "Some words.\n\n" * 60 + drawn(CSV) + "\nRun a | b to see 12.5 more.\n",
        drawn(CSV, "--- | ---", edge=""),
        drawn(CSV, "-----+----", edge="") + "(2 rows)\n",
        "+---+---+\n" + drawn(CSV, "+===+===+") + "+---+---+\n",
        "┌───┬───┐\n" + drawn(CSV, "├───┼───┤", "│", "│") + "└───┴───┘\n",
        "||" + HEADER.strip().replace(",", "||") + "||\n" + drawn(CSV).split("\n", 2)[2],
        "".join(f"> {line}\n" for line in drawn(CSV).splitlines()),
        drawn(CSV.replace("310.5", "**310.5**").replace("VGG-16", "[`VGG-16`](http://a/b_(c))")),
        drawn(CSV.replace("Batch size", "__Batch<br>size__").replace("402", "<b>402</b>")),
        drawn(CSV).replace("| VGG", "\n| VGG"),
        drawn(CSV) + "\n<!--\n" + drawn(CSV) + "-->\n",
        drawn("Part,Count\nCPU,2") + "\n" + drawn(CSV) + "\n" + drawn("Part,Watts\nGPU,300"),
        CSV.replace("VGG", HEADER.upper() + "VGG"),
        CSV + "Total,,,3,,712.5\nResNet-50 Average,training,Acme G1,1,64,310.5\n,,,,Mean,356\n",
        CSV.replace("310.5", "310.5*") + "* on a hot day, in 2021\n",
        drawn(CSV.replace("402", "402<sup>a</sup>").replace("sec", "sec[^1]")),
    ],
)
def test_the_form_of_a_table_changes_no_row(text):
    assert ids(text) == ids(CSV)
    assert found(text, "throughput") == [310.5, 402]


def test_ids_are_those_of_the_release_that_ignored_driver_and_price():
    assert ids(CSV) == ["k3peeyav4si5", "hwkevw5uw2s6"]
    assert ids(with_column("Driver,$/GPU-hour", "535.54,2.5", "535.54,2.5")) == ids(CSV)


def test_an_escaped_bar_stays_in_its_cell():
    assert found(drawn(CSV.replace("Acme G1", r"A\|B")), "device_name") == ["A|B", "A|B"]


def test_headings_give_what_the_columns_lack():
    part = drawn("Model,GPUs,Images/sec\nvgg16,1,9")
    text = f"# Training\n## FP32\n{part}\n## FP16\n{part}\n# Inference (fp32)\n### AMP on\n{part}"
    expected = [("training", "fp32"), ("training", "fp16"), ("inference", None)]
    assert found(text, "mode", "precision") == expected
    assert "taken from the text above the table: mode Training, precision FP16" in remarks(text)


def test_a_title_between_rows_replaces_the_one_above():
    text = "FP32\nimages/sec\nMode,GPUs,vgg16\ntraining,1,9\nFP16\ntraining,1,20\n"
    assert found(text, "precision", "throughput") == [("fp32", 9), ("fp16", 20)]


@pytest.mark.parametrize(
    ("header", "row", "key", "expected"),
    [
        ("GPUs,ResNet-50,Inception V3", "1", "model", ["resnet50", "inception3"]),
        ("GPUs,vgg16,model=MyNet", "1", "model", ["vgg16", "mynet"]),
        ("Model,GPUs,Tesla V100,RTX 3090", "vgg16,1", "device_name", ["Tesla V100", "RTX 3090"]),
        ("Model,GPUs,FP32 img/s,FP16 (img/s)", "vgg16,1", "precision", ["fp32", "fp16"]),
        ("Model,1 GPU,8 GPUs", "vgg16", "devices", [1, 8]),
        ("Model,1x V100,4x A100", "vgg16", "devices", [1, 4]),
    ],
)
def test_a_column_for_each_model_or_setting(header, row, key, expected):
    text = f"Our speed in images/sec\nMode,{header},Average\ntraining,{row},11,22.5,16.75\n"
    assert found(text, key, "throughput") == list(zip(expected, [11, 22.5], strict=True))
    assert "ignored the column 'Average'" in remarks(text)


def test_drivers_are_not_pooled():
    text = with_column("Driver", "535.54", "550.90", text=HEADER + ROWS.splitlines(True)[0] * 2)
    assert found(text, "driver") == ["535.54", "550.90"]
    assert len(set(found(text, "environment_id"))) == 2


@pytest.mark.parametrize(
    ("heading", "cell", "price"),
    [
        ("Price per GPU-hour (EUR)", "2.5", (2.5, "EUR")),
        ("cost_per_device_hour", "€2.5", (2.5, "EUR")),
        ("USD/GPU/h", "2.5", (2.5, "USD")),
        ("Price per hour", "2.5", (None, None)),
        ("GPU hours", "2.5", (None, None)),
    ],
)
def test_a_price_is_read_only_if_it_is_for_a_device_hour(heading, cell, price):
    text = with_column(heading, cell, cell)
    assert found(text, "cost_per_device_hour", "cost_unit") == [price, price]
    assert (f"'{heading}'" in remarks(text)) == (price[0] is None)


@pytest.mark.parametrize(
    ("text", "remark"),
    [
        (with_column("Rack,Date", "a,May", "b,June"), "ignored the columns 'Rack', 'Date'"),
        (with_column("", "7", "8"), "column 7, which has no heading"),
        (CSV + "Total,,,,,712.5\n", "line 4: left out as a total"),
        (CSV + "#" + ROWS, "line 4: left out as a comment"),
        ("img/s\nMode,GPUs,vgg16,alexnet\ntraining,1,NaN,9\n", "line 3: no figure under 'vgg16'"),
        (drawn(CSV) + "\n" + drawn("Part,W\nGPU,300"), "line 6: the table headed 'Part | W'"),
        (with_column("case_id,environment_id", "a,b", "c,b"), "each mean counts as one repeat"),
    ],
)
def test_what_is_left_out_is_named(text, remark):
    assert remark in remarks(text)


@pytest.mark.parametrize("cell", ['"1,024"', "1 024", "1.024", "1'024", "1024.0"])
def test_a_count_is_whole(cell):
    assert found(CSV.replace("64", cell), "batch_size") == [1024, 32]


WIDE = "Mode,GPUs,vgg16,alexnet\ntraining,1,9,20\n"


@pytest.mark.parametrize(
    ("text", "why"),
    [
        (CSV.replace("64", "1,024"), "if 1,024 is one number, remove its comma"),
        (CSV.replace("64", '"1,000"'), "could be 1 or 1000"),
        (CSV.replace("VGG-16", "VGG-16†"), "ends in a footnote mark"),
        (CSV + ROWS.replace("402", "460*"), "lines 3 and 5 .* differ in their footnote"),
        (CSV + ROWS.replace(",", ";"), "line 4: .* is one cell with a figure"),
        (CSV + "With XLA\n" + ROWS, "the text 'With XLA' stands between"),
        (drawn(CSV) + "\n## With XLA\n\n" + drawn(CSV), "the text 'With XLA' stands between"),
        (drawn(CSV) + "\n```\n" + CSV, "put each in a file of its own"),
        (drawn(CSV.replace("402", "~~402~~")), "is not a number"),
        (drawn(CSV)[:-4], "line 4: the row may be cut short"),
        (WIDE, "does not say that their figures are throughputs"),
        ("images/sec per GPU\n" + WIDE, "does not say that their figures are throughputs"),
        ("images/sec\n" + WIDE.replace("alexnet", "BERT"), "head it like 'model=BERT'"),
        ("images/sec\n" + WIDE.replace("alexnet", "VGG-16"), "are one column"),
        ("Mode,GPUs,BERT,GPT\ntraining,1,9,20\n", "head each like 'model=GPT'"),
        (with_column("case_id,environment_id,attempts", "a,b,1", "c,b,1"), "report RUN OTHER_RUN"),
        (CSV + "a,1\n" * MOST_ROWS * 2, "limit of 50,000 rows"),
        (HEADER.strip() + ",x" * 200 + "\n" + ROWS, "limit of 200 columns"),
        (drawn(CSV) + f"| {'*a' * 1000} |\n" * 201, "limit of 200,000 marks"),
        (with_column("Notes", "x" * 4000, ""), "limit of 4,000 characters"),
    ],
    ids=lambda value: value[-30:],
)
def test_a_refusal_names_its_cause(text, why):
    with pytest.raises(NotUnderstood, match=why):
        read(text)
