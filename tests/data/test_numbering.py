"""Class folders whose names hold a number and more."""

from pathlib import Path

import pytest

from gresbench.core.errors import InputError
from gresbench.data.numbering import assign_labels


def labels(names, first_label=None):
    found = assign_labels(set(names), set(), Path("images"), first_label)
    return [found[name] for name in names]


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize(
    "form",
    ["class_{n}", "{n}_{word}", "{n:03}.{word}47", "{word}_{n}", "in1k-{n}", "c{n} ({word})"],
)
def test_the_number_in_a_name_is_its_label(form, first):
    names = [form.format(n=first + at, word="zyx"[at % 3]) for at in range(1000)]
    assert labels(names) == list(range(1000))


def test_a_subset_keeps_its_numbers():
    assert labels(["0_tench", "2_shark", "10_brambling"]) == [0, 2, 10]
    with pytest.raises(InputError, match="--first-label"):
        labels(["class_2", "class_10"])
    assert labels(["class_2", "class_10"], first_label=1) == [1, 9]


@pytest.mark.parametrize(
    "names",
    [["airbus_320", "boeing_737"], ["737-300", "737-400x", "747-400"], ["c_0", "c_1", "other"]],
)
def test_other_names_are_in_alphabetical_order(names):
    assert labels(names) == list(range(len(names)))


def test_a_stray_folder_does_not_have_the_others_sorted_as_text():
    with pytest.raises(InputError, match="such as 'misc'"):
        labels([*(f"class_{number}" for number in range(12)), "misc"])
