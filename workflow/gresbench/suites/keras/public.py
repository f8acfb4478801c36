"""What `report --public` may show of this suite."""

from gresbench.suites.keras.catalog import EXAMPLES
from gresbench.suites.vocabulary import FLAG, Vocabulary, is_number, one_of

VOCABULARY = Vocabulary(
    models=EXAMPLES,
    options={"distribution": one_of("off", "mirrored"), "xla": FLAG, "epochs": is_number},
    metrics=["wall_seconds", "epoch_seconds", "test_accuracy"],
    numbers=["wall_seconds", "test_accuracy"],
)
