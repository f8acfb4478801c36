"""A site's own model: its identity, and the forms that its function may take."""

import sys
import textwrap

import pytest

from gresbench.core.errors import CaseError, InputError
from helpers import ROOT, cases_of, write_files

PLAIN = "return keras.Sequential([keras.Input((5,)), keras.layers.Dense(3)])"


@pytest.fixture
def planned(tmp_path, monkeypatch):
    """The case of a function with this body."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", False)

    def planned(body=PLAIN, devices=1, file="my $net.py", **more):
        code = textwrap.indent(textwrap.dedent(body), "    ")
        (tmp_path / file).parent.mkdir(exist_ok=True)
        (tmp_path / file).write_text(f"import keras, numpy as np\ndef build():\n{code}\n")
        entry = {"suite": "custom", "model": f"{tmp_path / file}:build", "batch_size": 4}
        (case,) = cases_of(entry | {"warmup_steps": 0, "steps": 3} | more, devices=devices)
        return case

    return planned


def test_its_code_is_its_identity_and_its_place_is_not(planned):
    case = planned()
    assert case.name.startswith("custom/my__net.build/training/tf32/synthetic/b4/1dev/source=")
    assert planned(file="elsewhere/my $net.py").id == case.id
    assert planned(PLAIN.replace("3", "4")).id != case.id


@pytest.mark.parametrize("module", ["sizes", "blocks.sizes"])
def test_a_module_beside_it_is_part_of_its_code(planned, tmp_path, module):
    ids = set()
    for width in (3, 4):
        write_files(tmp_path, {f"{module.replace('.', '/')}.py": b"WIDTH = %d" % width})
        ids.add(planned(f"from {module} import WIDTH").id)
    assert len(ids) == 2


def test_a_file_saved_on_windows_is_the_same_model(planned, tmp_path):
    case, path = planned(), tmp_path / "my $net.py"
    path.write_bytes(path.read_text().replace("\n", "\r\n").encode("utf-8-sig"))
    entry = {"suite": "custom", "model": f"{path}:build"}
    assert cases_of(entry)[0].options["source"] == case.options["source"]


@pytest.mark.parametrize(
    ("code", "model", "message"),
    [
        ("", "other.py:build", r"cannot read .*other\.py: No such file"),
        ("def build(:", "net.py:build", r"net\.py is not valid Python: .*line 1"),
        ("def build(): ...", "net.py:biuld", "has no 'biuld'; did you mean 'build'"),
        ("from . import sizes", "net.py:build", "cannot use a relative import"),
        ("from .sizes import build", "net.py:build", "cannot use a relative import"),
        ("", "net.py", "must name a function in a file"),
    ],
)
def test_mistakes_are_found_when_planning(tmp_path, code, model, message):
    (tmp_path / "net.py").write_text(code)
    with pytest.raises(InputError, match=message):
        cases_of({"suite": "custom", "model": str(tmp_path / model)})


def test_planning_does_not_run_it(tmp_path):
    (tmp_path / "net.py").write_text("exit()\ndef build(): ...")
    assert cases_of({"suite": "custom", "model": f"{tmp_path}/net.py:build"})


def test_a_file_edited_after_planning_is_not_measured_under_the_old_name(planned, runner):
    case = planned()
    planned(PLAIN.replace("3", "4"))
    with pytest.raises(InputError, match="has changed since this job was planned"):
        runner(case)


@pytest.mark.parametrize(
    ("devices", "precision"), [(1, "fp32"), pytest.param(2, "fp16", marks=pytest.mark.slow)]
)
def test_the_example_learns(runner, devices, precision):
    entry = {"suite": "custom", "model": f"{ROOT}/examples/autoencoder.py:build", "batch_size": 2}
    entry |= {"precision": precision, "warmup_steps": 0, "steps": 3}
    run = runner(*cases_of(entry, devices=devices))
    result = run.timed()
    assert result["samples"] == 3 * 2 * devices
    assert result["last_loss"] < result["first_loss"]
    assert (run.observed()["replicas_in_sync"], run.observed()["precision"]) == (devices, precision)


FORMS = {
    "not compiled": PLAIN,
    "words and sparse labels": """
        layers = [keras.layers.Embedding(9, 4), keras.layers.Flatten(), keras.layers.Dense(3)]
        model = keras.Sequential([keras.Input((5,), dtype="int32"), *layers])
        model.compile("adam", keras.losses.SparseCategoricalCrossentropy(from_logits=True))
        return model""",
    "two inputs and outputs": """
        inputs = {name: keras.Input((2,), name=name) for name in "ab"}
        return keras.Model(inputs, [keras.layers.Dense(1)(one) for one in inputs.values()])""",
    "a subclass with examples and its own loss": """
        class Net(keras.Model):
            def __init__(self):
                super().__init__()
                self.dense = keras.layers.Dense(2)
            def call(self, inputs):
                self.add_loss(keras.ops.mean((outputs := self.dense(inputs)) ** 2))
                return outputs
        return Net(), np.ones((3, 7)), None""",
}


@pytest.mark.slow
@pytest.mark.parametrize("form", FORMS)
def test_each_form_trains_and_infers_on_two_devices(planned, runner, form):
    trained = runner(planned(FORMS[form], devices=2)).timed()
    assert trained["last_loss"] < trained["first_loss"]
    assert runner(planned(FORMS[form], devices=2, mode="inference")).timed()["samples"] == 24


def test_a_custom_step_gets_its_batch_as_fit_would_give_it(planned, runner):
    body = """
        class Net(keras.Sequential):
            def train_step(self, batch):
                return {"loss": keras.ops.sum(batch[:, 0] * self(batch)[:, 0] ** 0)}
        return Net([keras.Input((7,)), keras.layers.Dense(1)]), np.ones((3, 7)), None"""
    assert runner(planned(body)).timed()["last_loss"] == 4


def test_code_that_sets_memory_growth_runs_on_devices_that_are_open(planned, runner):
    body = f"""
        import tensorflow as tf
        for device in tf.config.list_physical_devices():
            tf.config.experimental.set_memory_growth(device, True)
        {PLAIN}"""
    assert runner(planned(body)).observed()["parameters"] == 18


def test_steps_that_overflow_give_no_figure(planned, runner):
    body = PLAIN + ", np.ones((1, 5)), np.full((1, 3), 1e15)"
    with pytest.raises(CaseError, match="overflowed in 3 of 3 timed steps"):
        runner(planned(body, precision="fp16")).timed()


def test_xla_and_a_precision_that_the_code_chose_are_observed(planned, runner):
    run = runner(planned(PLAIN.replace("(3)", "(3, dtype='mixed_bfloat16')"), xla=True))
    assert run.timed()["samples"] == 12
    assert (run.observed()["precision"], run.observed()["xla"]) == ("bf16", True)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return None", "returned a NoneType; return a Keras 3 model"),
        ("return keras.Sequential([keras.layers.Dense(3)])", "does not fix the shape of its input"),
        (PLAIN.replace("(5,)", "(None, 5)"), "does not fix the shape of its input"),
    ],
)
def test_a_model_that_cannot_be_fed_says_why(planned, runner, body, message):
    with pytest.raises(InputError, match=message):
        runner(planned(body))
