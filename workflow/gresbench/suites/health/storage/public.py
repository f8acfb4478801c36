"""What `report --public` may show of the storage test: never the folder, nor its name in a case."""

import re

from gresbench.suites.health.storage import file_systems, work
from gresbench.suites.vocabulary import Vocabulary, is_number, matching, one_of

_KINDS = (*file_systems.LOCAL, *file_systems.SHARED, file_systems.UNKNOWN)

VOCABULARY = Vocabulary(
    models=["storage"],
    options={
        "test": one_of(*work.UNITS),
        "seconds": is_number,
        "streams": is_number,
        "data_size": matching(r"\d{1,6}[MGT]"),
    },
    metrics=["wrong_results"],
    numbers=["direct_io", "streams", "data_bytes", "pass_bytes", "cut_short", "fetched_share"],
    texts={"file_system": one_of(*_KINDS)},
    causes={
        f"the folder {said}": re.compile(re.escape(said)) for said in (work.NO_ROOM, work.IO_ERROR)
    },
)
