"""Adds PyTorch's CPU build to this Python, for `make test`.

The default build would bring CUDA libraries that overwrite TensorFlow's.
"""

import sys
from pathlib import Path

from gresbench.core.errors import exit_code_of
from gresbench.environments.builds import Build
from gresbench.environments.venvs import add_packages

if __name__ == "__main__":
    sys.exit(exit_code_of(lambda: add_packages(Path(sys.executable), Build("pytorch", "cpu"))))
