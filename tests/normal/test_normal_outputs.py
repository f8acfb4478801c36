"""Peaks and published results in the report and on the page of `accept`, and in no verdict."""

import pytest

from delivery import nodes, write
from gresbench import cli
from gresbench.machine import published_file, rated_peaks
from gresbench.normal import grids
from gresbench.report import page, tables
from gresbench.results import plan
from helpers import plan_of, table
from known_cards import H100, gemm, resnet

SITE = (
    "gpu,work,precision,devices,value,unit,source\n"
    "H100 SXM,resnet50 training,fp16,1,{},images/s,=Secret <b>offer</b>\n"
    "B200,matmul,bf16,1,1700,TFLOP/s,Secret roadmap\n"
)


@pytest.fixture
def site(tmp_path):
    (tmp_path / "ours.csv").write_text(SITE.format(5000))
    return tmp_path / "ours.csv"


def command(*words):
    return cli.main(list(map(str, words)))


def delivery(run, *rates, card=H100):
    environment = {"device_kind": "gpu", "device_name": card, "framework": "tensorflow"}
    counted = {"flops_per_sample": 23e9}
    return write(run, nodes(*rates, environment=environment, found=counted))


@pytest.mark.slow
def test_the_report_shows_each_figure_with_its_source_and_keeps_text_as_text(tmp_path, site):
    run = write(tmp_path / "run", [resnet(2500), gemm(7e5), resnet(9, kind="cpu", target="login")])
    page.write(tables.build(run, published=published_file.read(site)), run)
    for name in ("report.html", "summary.md"):
        section = (run / name).read_text().partition("Is my number normal?")[2]
        for words in ("2,616", "794", "989", "50%", "lambdal/deeplearning-benchmark"):
            assert words in section
        assert "Nothing to compare with on login." in section
        assert "are not shown: ours.csv line 3 (matmul on B200)." in section
        assert "Secret &lt;b" in section and "<b>offer" not in section

    assert command("report", run, "--tables-only", "--published", site) == 0
    ours = [row for row in table(run, "normal") if row["site_row"]]
    assert [(row["target"], row["share"]) for row in ours] == [("made-up", "0.5"), ("", "")]
    assert ours[0]["source"].startswith("'=Secret")


@pytest.mark.slow
def test_the_configs_rows_outlive_their_file_and_stay_out_of_a_public_copy(tmp_path, site, capsys):
    run = write(tmp_path / "run", [resnet(2500)])
    cpu = {"here": {"device_kind": "cpu"}}
    plan.store(plan_of(published=str(site), targets=cpu).following(None), run)
    assert command("report", run, "--public", "--published", site) == 2
    assert "a public copy never has your own rows" in capsys.readouterr().err
    site.unlink()

    assert command("report", run, "--tables-only") == 0
    assert [row["reference"] for row in table(run, "normal")] == ["5000", "2616", "1700"]
    command("accept", run)
    assert "Secret" in (run / "accept.html").read_text()

    assert command("report", run, "--tables-only", "--public") == 0
    assert [row["reference"] for row in table(run / "public", "normal")] == ["2616"]
    for path in filter(lambda path: path.is_file(), (run / "public").rglob("*")):
        assert "Secret" not in path.read_text() and "ours.csv" not in path.read_text()


@pytest.mark.slow
@pytest.mark.parametrize("rates, code", [((26, 26, 26), 0), ((9000, 9000, 9000, 6000), 1)])
def test_no_verdict_depends_on_a_peak_or_a_published_result(
    tmp_path, site, monkeypatch, capsys, rates, code
):
    """Nodes at 1% of the published figure pass, and one at twice that figure can fail."""
    runs = [delivery(tmp_path / f"run{n}", *rates) for n in range(2)]

    def verdicts(*more):
        found = []
        for gate in (["accept", runs[1], *more], ["compare", *runs], ["trend", *runs]):
            exit_code = command(*gate, "--json", tmp_path / "out.json")
            written = (tmp_path / "out.json").read_text() if exit_code != 2 else None
            found.append((exit_code, written, capsys.readouterr().out))
            if gate[0] == "accept":
                pages.append((tmp_path / "out.html").read_text())
        return found

    pages = []
    with_figures = verdicts("--published", site)
    monkeypatch.setattr(published_file, "built_in", list)
    monkeypatch.setattr(rated_peaks, "ratings", tuple)
    assert verdicts() == with_figures
    assert with_figures[0][0] == code and all(written for _, written, _ in with_figures)
    assert [all(figure in html for figure in ("2,616", "989", "5,000")) for html in pages] == [
        True,
        False,
    ]


def test_a_fault_in_the_comparison_costs_no_verdict(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(grids, "of_run", lambda *_: 1 / 0)
    assert command("accept", delivery(tmp_path, 2500, 2500, 2500)) == 0
    assert "the page lacks rated peaks" in capsys.readouterr().err
    assert "PASS" in (tmp_path / "accept.html").read_text()


def test_a_file_that_cannot_be_read_is_bad_input(tmp_path, capsys):
    run = delivery(tmp_path, 2500, 2500, 2500)
    for name in ("report", "accept"):
        assert command(name, run, "--published", tmp_path / "typo.csv") == 2
        assert "typo.csv: No such file" in capsys.readouterr().err
