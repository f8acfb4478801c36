"""python boot.py FOLDER: starts the worker in any Python, with or without gresbench installed.

`python boot.py -m MODULE ARGUMENTS` runs another of its modules.

Only this package is taken from beside this file. Its parent folder may be another environment's
site-packages, whose framework must not hide the one that is to be measured.
"""

import importlib.util
import runpy
import sys
import uuid
from pathlib import Path


def _leave_cause(error: BaseException, folder: str) -> None:
    """For `mailbox.why_not_started`. It can use nothing of the package, which did not load."""
    while error.__cause__:
        error = error.__cause__
    last_line = str(error).strip().splitlines()[-1:]  # NumPy gives pages of advice first
    said = ": ".join([type(error).__name__, *last_line])
    Path(folder, "unstarted-" + uuid.uuid4().hex).write_text(said, "utf-8", "replace")


if __name__ == "__main__":
    if sys.version_info < (3, 11):  # noqa: UP036, as a site's Python may be older
        sys.exit("gresbench: the target's Python is older than 3.11: " + sys.executable)
    here = Path(__file__).resolve().parent
    sys.path = [folder for folder in sys.path if folder != str(here)]
    spec = importlib.util.spec_from_file_location("gresbench", here.parent / "__init__.py")
    assert spec and spec.loader
    sys.modules["gresbench"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["gresbench"])
    if sys.argv[1] == "-m":
        sys.argv = sys.argv[2:]
        runpy.run_module(sys.argv[0], run_name="__main__")
    else:
        try:
            worker = importlib.import_module("gresbench.measure.worker")
        except Exception as error:
            _leave_cause(error, sys.argv[1])
            raise
        worker.main(sys.argv[1])
