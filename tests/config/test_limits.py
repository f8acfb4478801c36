"""Configs that are too large are refused before they are built, and large real ones are not."""

import subprocess
import sys
from pathlib import Path

import pytest

from gresbench.config.load import load
from gresbench.core.errors import InputError
from gresbench.keys import limits
from gresbench.keys.limits import LimitError
from gresbench.snake import precheck
from helpers import ROOT


def growing(first, further, levels=12):
    """Each line uses the one before it ten times."""
    uses = (", ".join([f"*a{n}"] * 10) for n in range(levels))
    lines = (f"a{n}: &a{n} {further % text}" for n, text in enumerate(uses, start=1))
    return "\n".join([f"a0: &a0 {first}", *lines, ""])


def numbers(count):
    return list(range(1, count + 1))


ALIASES = growing("[x]", "[%s]")
MERGES = growing("{x: 1}", "{<<: [%s]}")
DEEP = "name: " + "[" * 600 + "]" * 600
GRID = f"benchmarks: [{{batch_size: {numbers(1000)}, weight_decay: {numbers(1000)}}}]"
HOSTS = "targets: {t: {partition: p, nodelist: 'n[1-999999999]'}}"
MANY_TARGETS = (
    "targets: {t: &t {partition: p, nodelist: '%s'}, "
    + "".join(f"t{n}: *t, " for n in range(20))
    + "}\n"
)

TOO_LARGE = [
    ("repeats: 1000000", "repeats: is 1000000, and the limit is 10,000"),
    (GRID, "benchmarks[1]: 1,000 batch_size x 3 model x 1,000 weight_decay make 3,000,000 cases"),
    (ALIASES, "line 6: a5: up to here, with aliases written out, there are"),
    (MERGES, "values, and the limit is 200,000"),
    (growing("x" * 20_000, "[%s]", 3), "characters, and the limit is 10,000,000"),
    (DEEP, "name: is nested 31 deep, and the limit is 30"),
    ("a0: &a0 []\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(600)), "31 deep"),
    ("targets: &t {t: *t}", "*t is inside &t"),
    ("targets: &t {<<: *t}", "*t is inside &t"),
    ("\n" * (limits.FILE_BYTES + 1), "has over 2,097,152 bytes"),
    ("only_targets: [" + "t," * 20_001 + "]", "only_targets: has over 20,000 entries"),
    ("repeats: " + "9" * 5000, "repeats: has a number of 5,000 digits"),
    (HOSTS, "nodelist: 'n[1-999999999]' names 999,999,999 nodes, and the limit is 100,000"),
    (MANY_TARGETS % "n[1-99999]", "name 2,099,979 nodes in all"),
    (HOSTS.replace("n[1-999999999]", "n[1-60000],m[1-60000]"), "names 120,000 nodes"),
    (HOSTS.replace("n[1-999999999]", "n" * 5000 + "[1-60000]"), "a name of 5,005 characters"),
    (
        MANY_TARGETS % "n1" + f"benchmarks: [{{batch_size: {numbers(2000)}}}]",
        "6,000 combinations on 21 targets would make 126,000 cases",
    ),
    (f"repeats: 9000\nbenchmarks: [{{batch_size: {numbers(500)}}}]", "13,500,000 measurements"),
    (
        f"targets: {{t: {{partition: p, devices_per_node: {numbers(200)}}}}}\n"
        f"benchmarks: [{{batch_size: {numbers(200)}}}]",
        "at 200 device counts would bring the run to 120,000 cases",
    ),
    ("targets: {t: {devices_per_node: 5000}}", "is 5000, and the limit is 1,024"),
    ("targets: {t: {partition: p, nodes: 9999999}}", "the limit is 100,000"),
    ("targets: {t: {time_limit: %sd}}" % ("9" * 400), "is over 10^18 minutes"),
    ("targets: {t: {partition: p, mem_per_device: %sG}}" % ("9" * 400), "is over 10^18 MB"),
    ("targets: {t: {partition: %s}}" % ("p" * 5000), "has 5,000 characters, and the limit is 500"),
    ("data_dir: " + "d" * 5000, "the limit is 4,096"),
    ("benchmarks: [{steps: 99999999999}]", "the limit is 2,147,483,647"),
    ("benchmarks: [{epochs: 1e300}]", "epochs: is 1e300, and the limit is"),
    ("benchmarks: [{suite: rnn, shape: 1x1x1x99999999999}]", "has a size of 99,999,999,999"),
]


@pytest.fixture
def config(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Path("config.yaml")


@pytest.mark.parametrize(("text", "message"), TOO_LARGE, ids=[m for _, m in TOO_LARGE])
def test_too_much_is_refused_before_snakemake_reads_it(config, text, message):
    config.write_text(text)
    with pytest.raises(LimitError, match=r"^config\.yaml") as error:
        precheck.check([])
    assert message in str(error.value)
    assert len(str(error.value)) < 300


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("benchmarks: [{epochs: 1e400}]", "epochs: "),
        ("benchmarks: [{epochs: .inf}]", "must be a valid number, not '.inf'"),
        ("margin: .nan", "must be a valid number, not '.nan'"),
        ("repeats: '%s'" % ("9" * 5000), "repeats: "),
        ("repeats: !!int x", "must be a valid integer, not 'x'"),
        ("name: " + "n" * 5000, "at most 100"),
        ("only: 'a{99999999999999}'", "is not a regular expression"),
        ("only: '%s'" % ("(" * 5000), "is not a regular expression"),
        ("only: \u201ca|b|c\u201d", "has curly quotes"),
        ("name: a\ndata_dir: /scratch\xa0\n", "line 2: data_dir: has an invisible character"),
        ("benchmarks: [{batch_size: [512, 1,024]}]", "the comma before '024' splits a number"),
        ("benchmarks: [{weight_decay: [0,0001]}]", "the comma before '0001' splits a number"),
        ("benchmarks: [{steps: 10.000}]", "'10.000' could be 10 or 10000"),
        ("name: a\n---\nrepeats: 1\n", "line 2: a second document starts here"),
    ],
    ids=lambda text: text[:40],
)
def test_an_unreadable_or_ambiguous_value_gets_a_short_message(config, text, message):
    config.write_text(text)
    with pytest.raises(InputError) as error:
        load([config])
    assert message in str(error.value)
    assert len(str(error.value)) < 300


def test_aliases_merges_tags_and_tight_lists_still_read(config):
    config.write_text(
        "repeats: !!int 010\n"
        "targets:\n"
        "  a: &a {partition: p, qos: low, nodelist: 'n[0001-2000]'}\n"
        "  b: &b {<<: *a, qos: high}\n"
        "  c: {<<: *b, max_wait: 9999d}\n"
        "benchmarks: [{batch_size: [64,128], weight_decay: [0,0.01], learning_rate: !!float 1e-4}]"
    )
    read = load([config]).config
    entry, target = read.benchmarks[0], read.targets["c"]
    assert (read.repeats, target.qos, len(target.nodelist)) == (10, "high", 2000)
    assert (entry.batch_size, entry.weight_decay) == ([64, 128], [0, 0.01])
    assert entry.learning_rate == 0.0001


@pytest.mark.parametrize(
    ("path", "options"),
    [
        ("other.json", ["-np", "--configfile", "other.json", "--cores", "1"]),
        ("site/config.yaml", ["--profile", "site"]),
        ("site/profile.v9+.yaml", ["--profile=site"]),
        ("profiles/default/config.yaml", []),
        ("profiles/mine/config.yaml", ["--workflow-profile", "mine"]),
    ],
)
def test_every_file_that_snakemake_would_read_is_checked(config, path, options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text('{"config": ' + "[" * 600 + "]" * 600 + "}")
    with pytest.raises(LimitError, match="nested") as error:
        precheck.check(options)
    assert str(error.value).startswith(path)


def test_a_config_that_a_profile_names_is_checked(config):
    Path("profile.yaml").write_text("configfile: other.yaml")
    Path("other.yaml").write_text(MERGES)
    with pytest.raises(LimitError, match=r"^other\.yaml"):
        precheck.check(["--profile", "profile.yaml"])


def test_a_sites_targets_are_checked(config):
    config.write_text("{}")
    Path("profile.yaml").write_text(f"config: {{site: {{source: a, date: b, {HOSTS}}}}}")
    with pytest.raises(LimitError, match=r"^profile\.yaml: config\.site: targets\.t\.nodelist"):
        precheck.check(["--profile", "profile.yaml"])


def test_settings_are_checked_and_override_the_file(config):
    config.write_text("repeats: 1000000")
    precheck.check(["--config", "repeats=3", "only=*x|[a"])
    with pytest.raises(LimitError, match=r"^--config targets: "):
        precheck.check(["--config", "targets=&t {t: *t}"])
    with pytest.raises(InputError, match="'t' is given twice"):
        precheck.check(["-C", "targets={t: {}, t: {}}"])


@pytest.mark.parametrize(
    "text",
    ["jobs: 010", "config: {target_defaults: {time_limit: 1:30:00}}", "config: {x: [1_0]}"],
)
def test_a_number_that_snakemake_would_misread_in_a_profile_is_refused(config, text):
    profile = Path("profile.yaml")
    profile.write_text(text)
    with pytest.raises(InputError, match="as another number; put it in quotes"):
        precheck.check(["--profile", "profile.yaml"])
    profile.write_text("jobs: 10\nconfig: {margin: 0.05, site: {time_limit: 1:30:00}}")
    precheck.check(["--profile", "profile.yaml"])


def test_the_manual_gives_every_limit():
    manual = (ROOT / "docs/limits.md").read_text()
    stated = {name: value for name, value in vars(limits).items() if name.isupper()}
    missing = [n for n, v in stated.items() if n[0] != "_" and f"| {v:,} " not in manual]
    assert not missing


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "text"),
    [
        ("plan --configfile c.yaml", "repeats: 1000000"),
        ("run --configfile c.yaml", GRID),
        ("run --configfile c.yaml", MERGES),
        ("install --configfile c.yaml", HOSTS),
        ("run --profile c.yaml", ALIASES),
        ("plan --profile c.yaml", DEEP),
    ],
    ids=["repeats", "grid", "merges", "hosts", "aliases", "deep"],
)
def test_the_command_refuses_under_a_cap_on_memory_and_cpu_time(tmp_path, command, text):
    (tmp_path / "c.yaml").write_text(text)
    script = f'ulimit -v 1000000 -t 20; OPENBLAS_NUM_THREADS=1 "$0" -m gresbench {command}'
    done = subprocess.run(
        ["bash", "-c", script, sys.executable], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 2
    assert done.stderr.startswith("gresbench: c.yaml") and "the limit is" in done.stderr
