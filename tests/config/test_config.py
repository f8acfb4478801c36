import re

import pytest

from gresbench.config.benchmarks import SUITES
from gresbench.config.load import load
from gresbench.config.models import Config, ConversionConfig, DatasetConfig, TargetConfig
from gresbench.config.schema import schema_text
from gresbench.core.errors import InputError
from helpers import ROOT

CLEAN = """\
name: spring
targets:
  a100:
    partition: gpu
    devices_per_node: [1, 2]
benchmarks:
  - model: resnet50
    xla: true
"""


@pytest.fixture
def read(tmp_path):
    def read(text, **overrides):
        path = tmp_path / "config.yaml"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return load([path], overrides).config

    return read


def test_the_stored_schema_is_current():
    stored = (ROOT / "workflow/schemas/config.schema.yaml").read_text()
    assert stored == schema_text(), "run `make schema`"


@pytest.mark.parametrize(
    "section", [Config, TargetConfig, DatasetConfig, ConversionConfig, *SUITES.values()]
)
def test_every_key_is_described(section):
    for key, field in section.model_fields.items():
        assert field.description or key == "suite"


def test_the_examples_in_config_yaml_are_valid_once_uncommented(read):
    text = (ROOT / "config.yaml").read_text()
    examples = re.findall(r"(?m)^# (\w+:$|  .*)", text)
    config = read("\n".join(examples))
    assert config.targets["a100"].gpu_type == "A100"
    assert config.benchmarks[0].data == ["synthetic", "imagenet"]


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "  \n\n").rstrip(),
        "---\n" + CLEAN.replace("true", "yes") + "...\n",
        CLEAN.replace("[1, 2]", '["1", "2"]'),
    ],
    ids=["notepad", "powershell", "spacing", "markers", "quoted"],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(read, saved):
    assert read(saved) == read(CLEAN)


@pytest.mark.parametrize("name", ["2027_01", "010", "1e3", "no", "2027-01-05"])
def test_names_stay_as_typed(read, name):
    assert read(f"name: {name}").name == name


@pytest.mark.parametrize(
    ("typed", "minutes"),
    [("90", 90), ("1:30", 2), ("1:30:00", 90), ("1-12", 2160), ("1-00:30:00", 1470), ("2h", 120)],
)
def test_time_limits_mean_what_they_do_to_sbatch(read, typed, minutes):
    assert read(f"targets:\n  t:\n    time_limit: {typed}").targets["t"].time_limit == minutes


@pytest.mark.parametrize(
    ("typed", "megabytes"), [("4000", 4000), ("64G", 65536), ("1.5 gb", 1536), ("1T", 2**20)]
)
def test_memory_means_what_it_does_to_sbatch(read, typed, megabytes):
    config = read(f"targets: {{t: {{partition: p, mem_per_device: {typed}}}}}")
    assert config.targets["t"].mem_per_device == megabytes


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("repeat: 3", "unknown key 'repeat'; did you mean 'repeats'?"),
        ("repeats: 0", "repeats: must be greater than 0, not '0'"),
        ("repeats: three", "repeats: must be a valid integer, not 'three'"),
        ("repeats:", "repeats: has no value"),
        ("name: a\nname: b", "line 2: the key 'name' is given twice"),
        ("name: ../up", "name: '../up' must be letters"),
        ("data_dir: $NO_SUCH/d", "data_dir: the environment variable $NO_SUCH is not set"),
        ("data_dir: ~no-such/d", "data_dir: there is no home folder ~no-such"),
        ("only: '('", "only: is not a regular expression"),
        ("targets:\n\tt: {}", "line 2: found character '\\t'"),
        ("name: a\nrepeats:\xa03", "line 2: has a no-break space"),
        ("targets:\n\xa0\xa0t: {}", "line 2: has a no-break space"),
        ("name: a\nrepeats:\xa03".encode("utf-16"), "line 2: has a no-break space"),
        ("- name: a", "must hold keys and values"),
        (b"name: caf\xe9", "is not UTF-8 text"),
        ("benchmarks: standrad", "did you mean 'standard'?"),
        ("benchmarks:\n  model: vgg16", "a list whose entries start with '- '"),
        ("benchmarks: [{}, {model: [vgg16, resnet5]}]", "benchmarks[2].model: 'resnet5' is not"),
        (
            "benchmarks: [{size: 1M}]",
            "benchmarks[1]: unknown key 'size'; it needs `suite: hardware`",
        ),
        ("benchmarks: [{suite: rnn, seed: 1}]", "needs `suite: cnn` or `suite: transformer`"),
        ("benchmarks: [{stps: 1, size: 1M}]", "unknown key 'stps'; did you mean 'steps'?"),
        ("benchmarks: [{steps: 1, epochs: 1}]", "give `steps` or `epochs`, not both"),
        ("benchmarks: [{learning_rate: nan}]", "learning_rate: must be a finite number"),
        ("targets: {t: {qos: high}}", "targets.t: `qos` is for SLURM"),
        ("targets: {t: {partition: 'a; touch x'}}", "targets.t.partition: 'a; touch x' must be"),
        ("targets: {t: {partition: 'a,b'}}", "must be one name"),
        ("targets: {t: {partition: p, gpu_type: 'gpu:A100'}}", "must be the type alone"),
        ("targets: {t: {partition: p, mem_per_device: 64}}", "'64' is 64 MB, too little"),
        ("targets: {t: {time_limit: soon}}", "'soon' is not a time limit"),
    ],
)
def test_errors_name_the_file_the_key_and_the_fix(read, text, message):
    with pytest.raises(InputError, match=r"config\.yaml") as error:
        read(text)
    assert message in str(error.value)
    assert "\n" not in str(error.value)


@pytest.mark.parametrize("url", ["https://me:hunter2@host.test/", "https://host.test/?k=hunter2"])
def test_a_secret_in_a_source_is_refused_without_being_repeated(read, url):
    with pytest.raises(InputError, match="must not hold credentials") as error:
        read(f"datasets: {{imagenet: {{source: '{url}'}}}}")
    assert "hunter2" not in str(error.value)


def test_a_variable_is_expanded_only_as_a_whole_part_of_a_path(read, monkeypatch):
    monkeypatch.setenv("HOME", "/home/me")
    monkeypatch.setenv("PROJECT", "ab12")
    assert (
        read("data_dir: ~/$PROJECT/${PROJECT}/a$PROJECT").data_dir == "/home/me/ab12/ab12/a$PROJECT"
    )


def test_the_command_line_overrides_single_keys(read):
    config = read(CLEAN, name="autumn", targets={"a100": {"qos": "high"}})
    target = config.targets["a100"]
    assert (config.name, target.partition, target.qos) == ("autumn", "gpu", "high")
    with pytest.raises(InputError, match="--config made it the number 202701"):
        read(CLEAN, name=202701)
