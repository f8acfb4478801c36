"""Whether the data that jobs still need will fit. A quota is not seen until it is reached."""

import shutil
from pathlib import Path

from rich.filesize import decimal

from gresbench.core.jobs import Job
from gresbench.data.space import bytes_needed
from gresbench.results.plan import Plan


def lack_of_space(plan: Plan, jobs: list[Job]) -> list[str]:
    datasets = {data.name: data for job in jobs for data in plan.datasets_to_prepare(job)}
    needed = sum(bytes_needed(dataset) or 0 for dataset in datasets.values())
    folder = Path(plan.config["data_dir"]).absolute()
    free = shutil.disk_usage(next(path for path in (folder, *folder.parents) if path.exists())).free
    if needed <= free:
        return []
    return [
        f"{' and '.join(datasets)} may take {decimal(needed)}, and {folder} has {decimal(free)} "
        "free; make room, or name another `data_dir`"
    ]
