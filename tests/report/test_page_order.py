"""Where the page puts its sections, in a run of made-up health tests."""

import re

import pytest

import health_site
from gresbench.report import page, tables


@pytest.mark.slow
@pytest.mark.parametrize("burns, is_second", [({}, False), ({"gpu02": {"wrong": 1}}, True)])
def test_faults_come_right_after_the_answer(tmp_path, burns, is_second):
    health_site.write(tmp_path, burns=burns)
    page.write(tables.build(tmp_path), tmp_path)
    html = (tmp_path / "report.html").read_text()
    sections = re.findall(r'<section id="(\w+)"', html)
    assert sections == re.findall(r'<a href="#(\w+)"', html)
    assert (sections.index("findings") == 1) == is_second
    assert not {"comparison", "ceilings"} & set(sections)
