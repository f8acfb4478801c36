"""What the data and report rules run: python -m gresbench.steps STEP ARGUMENTS.

The data steps read their settings from the stored plan, so no user's text passes through a shell.
"""

import sys
from collections.abc import Callable
from pathlib import Path

from gresbench.core.errors import exit_code_of
from gresbench.data.sources import GENERATED
from gresbench.results import plan


def fetch(run: str, plan_id: str, name: str) -> None:
    dataset = plan.load(Path(run), plan_id).datasets[name]
    if dataset.source == GENERATED:
        from gresbench.data.sample import generate

        generate(dataset.originals)
        print(f"generated ImageNet-shaped tars in {dataset.originals}")
    else:
        from gresbench.data.download import download_dataset

        download_dataset(dataset)


def convert(run: str, plan_id: str, name: str, workers: str) -> None:
    from gresbench.data import convert

    dataset = plan.load(Path(run), plan_id).datasets[name]
    manifest = convert.convert(
        dataset.originals, dataset.shards, workers=int(workers), origin=dataset.source
    )
    print(convert.describe(manifest, dataset.shards))


def stage(run: str, plan_id: str, name: str) -> None:
    from gresbench.frameworks.tensorflow import decode_arrays

    decode_arrays.stage(plan.load(Path(run), plan_id).datasets[name])


def tabulate(run: str) -> None:
    from gresbench.report import tables

    tables.write(tables.build(Path(run)), Path(run))


def plot(run: str) -> None:
    from gresbench.report import figures, tables

    figures.write(tables.build(Path(run)), Path(run))


def publish(run: str) -> None:
    from gresbench.report import page, tables

    page.write(tables.build(Path(run)), Path(run))


STEPS: dict[str, Callable[..., None]] = {
    step.__name__: step for step in (fetch, convert, stage, tabulate, plot, publish)
}

if __name__ == "__main__":
    sys.exit(exit_code_of(lambda: STEPS[sys.argv[1]](*sys.argv[2:])))
