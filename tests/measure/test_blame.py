"""What a job adds to the record of a worker that aborted."""

import pytest

from gresbench.core.jobs import log_of
from gresbench.measure import job

FATAL = "F0000 00:00:17.25   41 dnn.cc:7] Check failed: {}\n"


def test_a_death_has_the_last_words_of_its_own_workers(fake_jobs, monkeypatch):
    made = fake_jobs.plan({"model": "killed"}, {"model": "quits"})
    log, supervise = fake_jobs.folder / log_of(made.id, "t", "job"), job.supervise
    log.parent.mkdir(parents=True)

    def with_output(task, *arguments):
        if task.started.case.model == "killed":
            log.write_text(FATAL.format("no stream"))
        return supervise(task, *arguments)

    monkeypatch.setattr(job, "supervise", with_output)
    job.run_job(fake_jobs.folder, made, made.job("t", "job"))
    aborted, later = fake_jobs.records()
    assert aborted.message.endswith("; its log says: Check failed: no stream")
    assert later.message == "the process exited with status 0 and no result"


@pytest.mark.parametrize(
    ("nodes", "code", "cause"),
    [
        (1, "import not_there", "ModuleNotFoundError: No module named 'not_there'"),
        (2, "import not_there", "ModuleNotFoundError: No module named 'not_there'"),
        (1, r"raise ImportError('x') from OSError('Advice.\n\nno libm\n')", "OSError: no libm"),
    ],
)
def test_a_worker_that_cannot_start_gives_its_exception(fake_jobs, monkeypatch, nodes, code, cause):
    broken = fake_jobs.folder / "broken"
    broken.mkdir()
    (broken / "numpy.py").write_text(code)
    monkeypatch.setenv("PYTHONPATH", str(broken))
    [record] = fake_jobs.measure({"model": "quits"}, nodes=nodes, settles=False)
    assert (record.status, record.message) == ("failed", f"the worker did not start: {cause}")
