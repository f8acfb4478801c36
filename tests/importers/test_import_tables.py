"""Tables typed by hand."""

import pytest
from test_import_inputs import TABLE, outcomes, rows_of

from gresbench.importers.reading import NotUnderstood


@pytest.mark.parametrize(
    "saved",
    [
        TABLE.replace(",", ";").replace(".5", ",5"),
        TABLE.replace(",", "\t").upper(),
        TABLE.replace("310.5", '"310,5"'),
        "Our results,,\n\n" + TABLE.replace("\n", "\n,,,,,\n"),
    ],
)
def test_a_table_is_read_as_spreadsheets_save_it(saved):
    assert outcomes(saved) == [("ok", 310.5), ("ok", 602), ("oom", None)]
    assert [row["case"] for row in rows_of(saved)] == [row["case"] for row in rows_of(TABLE)]


@pytest.mark.parametrize(
    ("cell", "why"),
    [
        ('"1,234"', "line 2: throughput '1,234' could be 1.234 or 1234"),
        ("1.234", "could be 1.234 or 1234"),
        ("310,5", "line 2: 7 cells under 6 headings"),
        ("-3", "not a number above zero"),
    ],
)
def test_a_doubtful_number_is_refused(cell, why):
    with pytest.raises(NotUnderstood, match=why):
        rows_of(TABLE.replace("310.5", cell))


def test_a_decimal_comma_does_not_spill_into_an_empty_note():
    with pytest.raises(NotUnderstood, match="line 2: the note may be"):
        rows_of(TABLE.replace("/sec", "/sec,Notes").replace("310.5", "310,5"))


def test_an_accent_is_the_same_however_it_is_composed():
    assert rows_of(TABLE.replace("Acme", "Acm\u00e9")) == rows_of(
        TABLE.replace("Acme", "Acme\u0301")
    )


def test_other_cells_of_a_column_settle_a_separator():
    assert outcomes(TABLE.replace("602", '"1,234"'))[1] == ("ok", 1234)


def test_rows_that_differ_in_an_unknown_column_are_not_pooled():
    table = "model,mode,devices,xla,throughput\nvgg16,training,1,on,9\nvgg16,training,1,off,7\n"
    with pytest.raises(NotUnderstood, match="differ in 'xla'"):
        rows_of(table)
    assert len({row["case"] for row in rows_of(table.replace("xla", "options"))}) == 2
