"""What `report --public` may show of this suite."""

from gresbench.suites.aibenchmark.catalog import SECTIONS, TESTS
from gresbench.suites.vocabulary import FLAG, Vocabulary, matching, one_of

VOCABULARY = Vocabulary(
    models=[section.model for section in SECTIONS],
    options={
        "test": one_of(*TESTS),
        # Of imported logs
        "size": matching(r"\d{1,5}x\d{1,5}"),
        "fork": matching(r"\d{1,2}(\.\d{1,2}){1,2}(\.cm)?"),
        "one_iteration": FLAG,
    },
    numbers=["timed_compilation"],
)
